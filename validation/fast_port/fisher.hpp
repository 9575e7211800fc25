// The Fisher surrogate f of docs/porting.md, and its lazy greedy maximisation.
#pragma once
#include <queue>

#include "rows.hpp"

class Surrogate {
public:
    explicit Surrogate(const Json& request)
        : Z(request["Z"]), w(request["w"].numbers), ridge(request["ridge"].number), outside(w),
          cover(w.size(), ridge) {}

    int size() const { return w.size(); }

    double value() const {
        return lane_sum(size(), [&](int i) { return w[i] / ridge - outside[i] / cover[i]; });
    }

    double gain(int row) const {
        return w[row] / cover[row] + lane_sum(REACHED("greedy-tail-", size()), [&](int i) {
            double more = i == row ? 0 : w[row] * square(Z.product(i, row));
            return outside[i] * more / (cover[i] * (cover[i] + more));
        });
    }

    void add(int row) {
        outside[row] = 0;
        for (int i = 0; i < size(); ++i) cover[i] += w[row] * square(Z.product(i, row));
    }

private:
    Rows Z;
    Vector w;
    double ridge;
    Vector outside;  // w, but 0 on the batch.
    Vector cover;    // Each row's denominator in f.
};

inline std::string fisher_surrogate(const Json& request) {
    Surrogate f(request);
    for (int row : request["batch"].indices()) f.add(row);
    return field("value", f.value());
}

// f is submodular, so an old gain bounds the present one, and a fresh gain above all bounds is the best.
inline std::string greedy_surrogate(const Json& request) {
    Surrogate f(request);
    size_t most_refreshed = BUG("lazy-top-64") ? 64 : BUG("lazy-top-200") ? 200 : f.size();
    std::priority_queue<std::pair<double, int>> bounds;
    for (int row = 0; row < f.size(); ++row) bounds.push({f.gain(row), row});
    Indices rows;
    Vector gains;
    while (rows.size() < request["k"].number) {
        std::priority_queue<std::pair<double, int>> fresh;
        while (!bounds.empty() && fresh.size() < most_refreshed) {
            if (!fresh.empty() && fresh.top().first >= bounds.top().first) break;
            int row = bounds.top().second;
            bounds.pop();
            fresh.push({f.gain(row), row});
        }
        gains.push_back(fresh.top().first);
        rows.push_back(fresh.top().second);
        f.add(rows.back());
        for (fresh.pop(); !fresh.empty(); fresh.pop()) bounds.push(fresh.top());
    }
    return field("rows", rows) + "," + field("gains", gains);
}
