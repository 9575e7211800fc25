// Rows of features, dense or sparse, and the kernels between them.
#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>

#include "bugs.hpp"
#include "json.hpp"

constexpr int LANES = 8;

// The sum of term(0), ..., term(n - 1), in independent lanes that the compiler can vectorise.
template <class Term>
double lane_sum(int n, Term term) {
    double lanes[LANES] = {}, sum = 0;
    int i = 0;
    for (; i + LANES <= n; i += LANES)
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; ++lane) lanes[lane] += term(i + lane);
    for (; i < n; ++i) sum += term(i);
    for (double lane : lanes) sum += lane;
    return sum;
}

inline double dot(const double* x, const double* z, int n) {
    return lane_sum(n, [=](int k) { return x[k] * z[k]; });
}

inline double dot(const Vector& x, const Vector& z) { return dot(x.data(), z.data(), x.size()); }
inline double square(double x) { return x * x; }
inline double sum(const Vector& x) { return lane_sum(x.size(), [&](int k) { return x[k]; }); }

class Rows {
public:
    Rows() = default;

    // From a CSR object, or from a list of rows.
    explicit Rows(const Json& matrix) {
        if (!matrix.find("indptr")) {
            read_lists({&matrix});
            return;
        }
        sparse = true;
        columns = matrix["columns"].number;
        starts = matrix["indptr"].indices();
        values = matrix["data"].numbers;
        for (int column : matrix["indices"].indices()) add_index(column);
    }

    // One list of rows above another.
    Rows(const Json& upper, const Json& lower) { read_lists({&upper, &lower}); }

    int size() const { return starts.size() - 1; }
    const double* row(int i) const { return values.data() + starts[i]; }

    double product(int i, int j) const {
        if (!sparse) return dot(row(i), row(j), REACHED("dot-tail-", columns));
        if (BUG("sparse-indices-ignored")) return dot(row(i), row(j), std::min(length(i), length(j)));
        double total = 0;
        for (int p = starts[i], q = starts[j]; p < starts[i + 1] && q < starts[j + 1];) {
            if (indices[p] == indices[q]) total += values[p++] * values[q++];
            else if (indices[p] < indices[q]) ++p;
            else ++q;
        }
        return total;
    }

    double squared_distance(int i, int j) const {
        if (!sparse) {
            const double *x = row(i), *z = row(j);
            return lane_sum(REACHED("dot-tail-", columns), [=](int k) { return square(x[k] - z[k]); });
        }
        double total = 0;
        int p = starts[i], q = starts[j];
        while (p < starts[i + 1] && q < starts[j + 1]) {
            if (indices[p] == indices[q] || BUG("sparse-indices-ignored")) {
                total += square(values[p++] - values[q++]);
            } else {
                double unmatched = indices[p] < indices[q] ? values[p++] : values[q++];
                if (!BUG("sparse-unmatched-skipped")) total += square(unmatched);
            }
        }
        while (p < starts[i + 1]) total += square(values[p++]);
        while (q < starts[j + 1] && !BUG("sparse-tail-skipped")) total += square(values[q++]);
        return total;
    }

    bool same_row(int i, const Rows& other, int j) const {
        if (sparse != other.sparse || length(i) != other.length(j)) return false;
        if (!std::equal(row(i), row(i) + length(i), other.row(j))) return false;
        auto first = indices.begin();
        return !sparse ||
               std::equal(first + starts[i], first + starts[i + 1], other.indices.begin() + other.starts[j]);
    }

private:
    bool sparse = false;
    int columns = 0;
    Indices starts{0}, indices;
    Vector values;

    int length(int i) const { return starts[i + 1] - starts[i]; }
    void add_index(int column) { indices.push_back(BUG("narrow-column") ? uint8_t(column) : column); }

    // A merge costs several times a dense product for each entry, so it pays only on wide, empty rows.
    void read_lists(std::initializer_list<const Json*> lists) {
        size_t entries = 0, zeros = 0;
        for (const Json* list : lists)
            for (const Json& item : list->items) {
                columns = item.numbers.size();
                entries += columns;
                zeros += std::count(item.numbers.begin(), item.numbers.end(), 0.0);
            }
        sparse = columns >= 2 * LANES && zeros > 0.75 * entries;
        for (const Json* list : lists)
            for (const Json& item : list->items) {
                for (int column = 0; column < columns; ++column) {
                    if (sparse && item.numbers[column] == 0) continue;
                    if (sparse) add_index(column);
                    values.push_back(item.numbers[column]);
                }
                starts.push_back(values.size());
            }
    }
};

struct Kernel {
    enum Kind { LINEAR, RBF, POLY } kind = LINEAR;
    double gamma = 0, coef0 = 0;
    int degree = 0;

    Kernel() = default;
    explicit Kernel(const Json& request) {
        const std::string& name = request["kernel"].text;
        kind = name == "rbf" ? RBF : name == "poly" ? POLY : LINEAR;
        gamma = request.number_or("gamma", 0);
        coef0 = request.number_or("coef0", 0);
        degree = request.number_or("degree", 0);
    }

    bool operator==(const Kernel& other) const {
        bool same_gamma = gamma == other.gamma || BUG("cache-key-lacks-gamma");
        return kind == other.kind && same_gamma && coef0 == other.coef0 && degree == other.degree;
    }

    double operator()(const Rows& X, int i, int j) const {
        if (kind == RBF) return decay(gamma * X.squared_distance(i, j));
        return kind == POLY ? power(gamma * X.product(i, j) + coef0) : X.product(i, j);
    }

private:
    // Far rows need no exp. The bug cuts off where single precision could.
    static double decay(double exponent) {
        return exponent > (BUG("exp-cutoff") ? 17 : 746) ? 0 : std::exp(-exponent);
    }

    double power(double base) const {
        if (degree == 2) return base * base;
        if (degree == 3) return base * base * base;
        double result = 1, first = base;
        for (int bits = degree; bits; bits /= 2) {
            if (bits % 2) result *= base;
            base *= BUG("power-by-squaring") ? first : base;
        }
        return result;
    }
};
