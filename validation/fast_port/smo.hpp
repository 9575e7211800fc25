// The dual of docs/porting.md, by SMO with the second-order selection and the shrinking of LIBSVM.
#pragma once
#include <numeric>

#include "gram.hpp"

constexpr double TOLERANCE = 1e-9;
constexpr long SHRINK_EVERY = 1000, MOST_STEPS = 10'000'000;

struct Variable {
    enum Role { LABEL, FIRST_COPY, SECOND_COPY, ROLES };
    int row;
    Role role;
    double t, lo, hi;
    double beta = 0, r = t;  // r = t - K beta

    bool can_rise() const { return beta < hi; }
    bool can_fall() const { return beta > lo; }
};

struct Dual {
    std::vector<Variable> variables;
    double bias = 0;

    void add_label(int row, double y, double cost) {
        variables.push_back({row, Variable::LABEL, y, y > 0 ? 0 : -cost, y > 0 ? cost : 0});
    }
    void add_hint(int row, double epsilon, double cost) {
        variables.push_back({row, Variable::FIRST_COPY, -epsilon, 0, cost});
        variables.push_back({row, Variable::SECOND_COPY, epsilon, -cost, 0});
    }
    Vector coef() const {
        Vector coefficients;
        for (const Variable& v : variables) {
            if (v.role == Variable::SECOND_COPY) coefficients.back() += v.beta;
            else coefficients.push_back(v.beta);
        }
        return coefficients;
    }
    // K beta, at every row of K.
    Vector margins(Gram& K) const {
        Vector total(K.size());
        for (const Variable& v : variables) {
            if (v.beta == 0) continue;
            const double* row = K.row(v.row);
            for (int j = 0; j < K.size(); ++j) total[j] += v.beta * row[j];
        }
        return total;
    }
};

// Solves from the beta and r that the dual holds.
class Smo {
public:
    Smo(Gram& K, Dual& dual) : K(K), dual(dual), v(dual.variables), active(v.size()) {
        std::iota(active.begin(), active.end(), 0);
    }

    void solve() {
        for (long steps = 1;; ++steps) {
            if (steps % SHRINK_EVERY == 0) shrink();
            scan();
            if (converged() && !shrunk.empty() && !BUG("shrink-no-last-pass")) {
                unshrink();
                scan();
            }
            if (converged() || (BUG("smo-cap") && steps > 100'000)) break;
            if (steps > MOST_STEPS) throw std::runtime_error("SMO did not converge");
            step();
        }
        // A class whose weights are all 0 leaves the interval open at one end.
        if (std::isinf(highest)) highest = std::isinf(lowest) ? 0 : lowest;
        dual.bias = std::isinf(lowest) ? highest : (highest + lowest) / 2;
    }

private:
    Gram& K;
    Dual& dual;
    std::vector<Variable>& v;
    Indices active, shrunk;
    int rising = -1;             // The variable that holds `highest`.
    double highest = 0, lowest = 0;  // The extremes of r among those that can rise, and fall.
    bool neared_the_end = false;

    bool converged() const { return !(highest - lowest > TOLERANCE); }

    void scan() {
        highest = -INFINITY;
        lowest = INFINITY;
        for (int k : active) {
            if (v[k].r > highest && v[k].can_rise()) {
                highest = v[k].r;
                rising = k;
            }
            if (v[k].r < lowest && v[k].can_fall()) lowest = v[k].r;
        }
    }

    double curvature(const Variable& a, const Variable& b, const double* row_a) const {
        return std::max(K.diagonal[a.row] + K.diagonal[b.row] - 2 * row_a[b.row], 1e-100);
    }

    Variable& best_partner(const Variable& up, const double* row_up) {
        int best = -1;
        double best_gain = -1;
        for (int k : active) {
            if (!(v[k].r < up.r && v[k].can_fall())) continue;
            // The floor keeps equal rows whose r differ by rounding from being chosen for ever.
            double floor = 1e-12 * K.diagonal[up.row];
            double gain = square(up.r - v[k].r) / std::max(curvature(up, v[k], row_up), floor);
            if (best < 0 || gain > best_gain) {
                best_gain = gain;
                best = k;
            }
        }
        return v[best];
    }

    void step() {
        Variable& up = v[rising];
        const double* row_up = K.row(up.row);
        Variable& down = best_partner(up, row_up);
        const double* row_down = K.row(down.row);
        double above = up.hi - up.beta, below = down.beta - down.lo;
        double size = std::min({(up.r - down.r) / curvature(up, down, row_up), above, below});
        up.beta = size == above ? up.hi : up.beta + size;
        down.beta = size == below ? down.lo : down.beta - size;
        int count = REACHED("update-tail-", active.size());
#pragma GCC unroll 8
        for (int k = 0; k < count; ++k) {
            Variable& other = v[active[k]];
            other.r -= size * (row_up[other.row] - row_down[other.row]);
        }
    }

    // Sets aside each variable at a bound that is in no violating pair. All come back once, near the end.
    void shrink() {
        scan();
        if (!neared_the_end && highest - lowest <= 10 * TOLERANCE) {
            neared_the_end = true;
            unshrink();
            scan();
        }
        if (converged()) return;
        Indices kept;
        for (int k : active) {
            bool useful = (v[k].can_rise() && v[k].r >= lowest) || (v[k].can_fall() && v[k].r <= highest);
            (useful ? kept : shrunk).push_back(k);
        }
        active = kept;
    }

    void unshrink() {
        if (!BUG("shrink-stale-gradient")) {
            Vector margins = dual.margins(K);
            for (int k : shrunk) v[k].r = v[k].t - margins[v[k].row];
        }
        active.insert(active.end(), shrunk.begin(), shrunk.end());
        shrunk.clear();
    }
};
