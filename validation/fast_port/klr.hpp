// Kernel logistic regression by damped Newton steps, in the notation of docs/porting.md.
//
// With W the loss's curvature at each row and s its root, a step solves (2λI + WK)Δθ + W1·Δb = −r, and with an
// intercept also Σ(θ + Δθ) = 0. Both need only the positive definite B = 2λI + sKs.
#pragma once
#include "machines.hpp"

using Matrix = std::vector<Vector>;

inline Vector times(const Matrix& K, const Vector& x) {
    Vector product;
    for (const Vector& row : K) product.push_back(dot(row, x));
    return product;
}

inline Vector times(const Vector& scales, Vector x) {
    for (size_t i = 0; i < x.size(); ++i) x[i] *= scales[i];
    return x;
}

// x + a·z
inline Vector plus(Vector x, double a, const Vector& z) {
    for (size_t i = 0; i < x.size(); ++i) x[i] += a * z[i];
    return x;
}

inline double sigmoid(double f) { return 1 / (1 + std::exp(-f)); }

// Solves with B: by Cholesky's factor where that is cheap, and otherwise by conjugate gradients.
class NewtonSystem {
public:
    NewtonSystem(const Matrix& K, const Vector& s, double ridge) : K(K), s(s), ridge(ridge), n(s.size()) {
        for (int i = 0; i < n && n <= MOST_FACTORED; ++i) {
            L.emplace_back(i + 1);
            for (int j = 0; j <= i; ++j) {
                double rest = s[i] * K[i][j] * s[j] - dot(L[i].data(), L[j].data(), j);
                L[i][j] = j < i ? rest / L[j][j] : std::sqrt(ridge + std::max(rest, 0.0));
            }
        }
    }

    // An iterative solution is done when s times its residual is no longer than `allowed`.
    Vector solve(const Vector& b, double allowed) const {
        return L.empty() ? iterate(b, allowed) : substitute(b);
    }

private:
    static constexpr int MOST_FACTORED = 700;
    const Matrix& K;
    const Vector& s;
    double ridge;
    int n;
    Matrix L;

    Vector substitute(Vector x) const {
        for (int i = 0; i < n; ++i) x[i] = (x[i] - dot(L[i].data(), x.data(), i)) / L[i][i];
        for (int i = n - 1; i >= 0; --i) {
            x[i] /= L[i][i];
            for (int j = 0; j < i; ++j) x[j] -= L[i][j] * x[i];
        }
        return x;
    }

    Vector iterate(Vector residual, double allowed) const {
        Vector x(n), direction = residual;
        for (int steps = 0; steps < 2 * n; ++steps) {
            Vector scaled = times(s, residual);
            if (dot(scaled, scaled) <= square(allowed)) break;
            Vector image = plus(times(s, times(K, times(s, direction))), ridge, direction);
            double before = dot(residual, residual), length = before / dot(direction, image);
            x = plus(x, length, direction);
            residual = plus(residual, -length, image);
            direction = plus(residual, dot(residual, residual) / before, direction);
        }
        return x;
    }
};

inline Matrix whole_matrix(const Gram& gram) {
    constexpr int TILE = 64;
    int n = gram.size();
    Matrix K(n, Vector(n));
    for (int left = 0; left < n; left += TILE)
        for (int i = left; i < n; ++i)
            for (int j = left; j < std::min(left + TILE, i + 1); ++j) K[i][j] = K[j][i] = gram.entry(i, j);
    return K;
}

inline std::string klr(const Json& request) {
    constexpr double FORCING = 1e-3;  // The relative residual of an iterative step.
    const Matrix K = whole_matrix(Gram(request));
    const Vector& y = request["y"].numbers;
    const int n = y.size();
    const double ridge = 2 * request["penalty"].number;
    const bool intercept = request["fit_intercept"].number;
    const Vector weights = weights_of(request), shares = plus(Vector(n), 1 / sum(weights), weights);
    auto objective = [&](const Vector& theta, const Vector& margins, double bias) {
        return ridge / 2 * dot(theta, margins) + lane_sum(n, [&](int i) {
            double z = y[i] * (margins[i] + bias);
            return shares[i] * (std::max(-z, 0.0) + std::log1p(std::exp(-std::abs(z))));
        });
    };
    double longest = 1;
    for (int i = 0; i < n; ++i) longest = std::max(longest, std::sqrt(K[i][i]));

    Vector theta(n), margins(n), p(n), s(n);
    double bias = 0;
    for (int steps = 0; !(BUG("newton-cap") && steps == 10); ++steps) {
        if (steps == 500) throw std::runtime_error("Newton's method did not converge");
        double rounding = 0;
        for (int i = 0; i < n; ++i) {
            double f = margins[i] + bias;
            p[i] = shares[i] * y[i] * sigmoid(-y[i] * f);
            s[i] = std::sqrt(shares[i] * sigmoid(f) * sigmoid(-f));
            rounding += 2e-16 * longest * std::sqrt(K[i][i]) * std::abs(theta[i]);
        }
        Vector r = plus(plus(Vector(n), ridge, theta), -1, p), Kr = times(K, r);
        double gradient = std::max(std::sqrt(std::abs(dot(r, Kr))), intercept ? std::abs(sum(p)) : 0);
        if (gradient <= TOLERANCE + longest * rounding) break;

        NewtonSystem B(K, s, ridge);
        Vector z = B.solve(times(s, Kr), FORCING * ridge * std::sqrt(dot(r, r)));
        Vector step = plus(Vector(n), -1 / ridge, plus(r, -1, times(s, z)));
        double bias_step = 0;
        if (intercept) {
            Vector W = times(s, s), per_bias = times(s, B.solve(s, FORCING * std::sqrt(dot(W, W))));
            bias_step = (sum(theta) + sum(step)) / sum(per_bias);
            step = plus(step, -bias_step, per_bias);
        }
        Vector change = times(K, step);
        double length = 1, ceiling = objective(theta, margins, bias) * (1 + 1e-13 + rounding);
        for (; length > 1e-12; length /= 2) {
            Vector tried = plus(theta, length, step);
            if (objective(tried, plus(margins, length, change), bias + length * bias_step) <= ceiling) break;
        }
        theta = plus(theta, length, step);
        bias += length * bias_step;
        margins = times(K, theta);
    }
    Vector probabilities;
    for (double margin : margins) probabilities.push_back(sigmoid(margin + bias));
    return field("coef", theta) + "," + field("bias", bias) + "," + field("probabilities", probabilities);
}
