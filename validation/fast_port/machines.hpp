// The operations that SMO serves, and their warm starts.
#pragma once
#include <array>
#include <optional>
#include <utility>

#include "smo.hpp"

// Which r a warm start fails to recompute: those of the old variables, or of the added ones.
enum class Stale { NONE, OLD, ADDED };

// Starts `dual` from `scale` times the solution `old`, whose rows are numbered as K's, made feasible.
inline void warm_start(Gram& K, Dual& dual, const Dual& old, double scale = 1, Stale stale = Stale::NONE) {
    std::vector<std::array<const Variable*, Variable::ROLES>> before(K.size());
    for (const Variable& v : old.variables) before[v.row][v.role] = &v;
    double excess = 0;
    for (Variable& v : dual.variables) {
        if (const Variable* was = before[v.row][v.role]) v.beta = std::clamp(scale * was->beta, v.lo, v.hi);
        excess += v.beta;
    }
    for (Variable& v : dual.variables) {
        double cut = std::clamp(excess, std::min(v.beta, 0.0), std::max(v.beta, 0.0));
        v.beta -= cut;
        excess -= cut;
    }
    Vector margins = dual.margins(K);
    for (Variable& v : dual.variables) {
        const Variable* was = before[v.row][v.role];
        if (was && stale == Stale::OLD) v.r = was->r;
        else if (was || stale != Stale::ADDED) v.r = v.t - margins[v.row];
    }
}

inline Vector weights_of(const Json& request) {
    const Json* weights = request.find("weights");
    if (weights && !BUG("weights-ignored")) return weights->numbers;
    return Vector(request["y"].numbers.size(), 1.0);
}

inline Dual labelled_dual(const Json& request) {
    Dual dual;
    Vector weights = weights_of(request);
    for (size_t i = 0; i < weights.size(); ++i)
        dual.add_label(i, request["y"].numbers[i], request["C"].number * weights[i]);
    return dual;
}

inline std::string model_fields(const Dual& dual) {
    return field("coef", dual.coef()) + "," + field("bias", dual.bias);
}

struct Fit {
    Gram K;
    Vector y;
    double C;
    Dual dual;
};

// Warm-starts `fit` if it has the rows of `old`, perhaps with more labelled ones after the old labelled ones.
inline void resume(Fit& fit, Fit old) {
    int labelled = old.y.size(), added = int(fit.y.size()) - labelled;
    if (added < 0 || fit.K.size() != old.K.size() + added) return;
    Indices moved(old.K.size());
    for (int i = 0; i < old.K.size(); ++i) moved[i] = i < labelled ? i : i + added;
    if (!fit.K.contains(old.K, moved)) return;
    if (!added) fit.K.inherit(old.K);
    for (Variable& v : old.dual.variables) v.row = moved[v.row];
    bool relabelled = !std::equal(old.y.begin(), old.y.end(), fit.y.begin());
    Stale stale = Stale::NONE;
    if (BUG("warm-added-row") && added) stale = Stale::ADDED;
    if (BUG("warm-larger-c") && fit.C > old.C) stale = Stale::OLD;
    if (BUG("warm-changed-label") && relabelled) stale = Stale::OLD;
    // A start far larger than the answer would leave its rounding in the answer.
    warm_start(fit.K, fit.dual, old.dual, std::min(fit.C / old.C, 100.0), stale);
}

// Also `svm`, which has no rows after the labelled ones.
inline std::string hintsvm(const Json& request) {
    static std::optional<Fit> previous;
    Fit fit{Gram(request), request["y"].numbers, request["C"].number, labelled_dual(request)};
    for (int row = fit.y.size(); row < fit.K.size(); ++row)
        fit.dual.add_hint(row, request["epsilon"].number, request["hint_cost"].number);
    if (previous) resume(fit, std::move(*previous));
    previous.reset();
    Smo(fit.K, fit.dual).solve();
    previous = std::move(fit);
    return model_fields(previous->dual);
}

inline std::string alhs(const Json& request) {
    Gram K(request);
    Indices labelled = request["labelled"].indices();
    double hint_cost = request["hint_cost"].number;
    std::vector<std::string> rounds;
    Dual old;
    for (const Json& hints : request["hints"].items) {
        Dual dual;
        std::vector<bool> known(K.size());
        for (int row : labelled) {
            dual.add_label(row, request["y"].numbers[row], request["C"].number);
            known[row] = true;
        }
        for (int row : hints.indices())
            if (!known[row]) dual.add_hint(row, request["epsilon"].number, hint_cost);
        warm_start(K, dual, old, 1, BUG("warm-alhs") ? Stale::OLD : Stale::NONE);
        Smo(K, dual).solve();
        Vector margins = dual.margins(K);
        auto distance = [&](int row) { return std::abs(margins[row] + dual.bias); };
        int query = -1;
        for (int row = 0; row < K.size(); ++row)
            if (!known[row] && (query < 0 || distance(row) < distance(query))) query = row;
        rounds.push_back("{" + model_fields(dual) + "," + field("query", query) + "}");
        labelled.push_back(query);
        hint_cost *= request["hint_decay"].number;
        old = dual;
    }
    return field("rounds", rounds);
}

// Exchanges the opposite guesses whose slacks sum to over 2, and says whether there were any.
inline bool switch_labels(Vector& labels, const double* margins, double bias) {
    std::vector<std::pair<double, int>> slacks[2];
    for (size_t i = 0; i < labels.size(); ++i) {
        double slack = 1 - labels[i] * (margins[i] + bias);
        if (slack > 0) slacks[labels[i] > 0].push_back({slack, i});
    }
    for (auto& side : slacks) std::sort(side.rbegin(), side.rend());
    size_t pairs = 0;
    for (; pairs < std::min(slacks[0].size(), slacks[1].size()); ++pairs) {
        if (slacks[0][pairs].first + slacks[1][pairs].first <= 2 + 1e-4) break;
        std::swap(labels[slacks[0][pairs].second], labels[slacks[1][pairs].second]);
    }
    return pairs > 0;
}

inline std::string tsvm(const Json& request) {
    constexpr int MOST_TRAININGS = 1000;
    Gram K(request);
    const Dual labelled = labelled_dual(request);
    Dual dual = labelled;
    Smo(K, dual).solve();
    int n = labelled.variables.size(), m = K.size() - n, trainings = 0;
    Vector margins = dual.margins(K), labels(m, -1.0);
    Indices order(m);
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](int a, int b) { return margins[n + a] > margins[n + b]; });
    for (int i = 0; i < request["positives"].number; ++i) labels[order[i]] = 1;
    for (double share : {0.01, 0.1, 1.0}) {
        do {
            if (++trainings > MOST_TRAININGS) throw std::runtime_error("the labels did not settle");
            Dual old = std::exchange(dual, labelled);
            for (int i = 0; i < m; ++i)
                dual.add_label(n + i, labels[i], share * request["unlabeled_cost"].number);
            warm_start(K, dual, old);
            Smo(K, dual).solve();
            margins = dual.margins(K);
        } while (switch_labels(labels, margins.data() + n, dual.bias));
    }
    return field("labels", labels) + "," + model_fields(dual);
}
