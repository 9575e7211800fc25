// A fast port, written from docs/porting.md, in which one bug at a time can be planted to test the oracle.
//
//     c++ -std=c++17 -O2 -o port main.cpp
//     refal check -- ./port [--bug NAME] [--cache-rows N]
#include <iostream>
#include <map>

#include "fisher.hpp"
#include "klr.hpp"

std::string kernel_matrix(const Json& request) {
    Rows rows(request["X"], request["Z"]);
    Kernel kernel(request);
    int m = request["X"].items.size(), n = rows.size() - m;
    Matrix K(m, Vector(n));
    // A large matrix of X against itself is mirrored.
    bool symmetric = m == n && n >= 32;
    for (int i = 0; i < m && symmetric && !BUG("square-taken-as-symmetric"); ++i)
        symmetric = rows.same_row(i, rows, m + i);
    for (int i = 0; i < m; ++i)
        for (int j = 0; j < n; ++j) K[i][j] = symmetric && j < i ? K[j][i] : kernel(rows, i, m + j);
    return field("K", K);
}

const std::map<std::string, std::string (*)(const Json&)> OPERATIONS = {
    {"kernel", kernel_matrix},
    {"svm", hintsvm},
    {"fit_svm", hintsvm},
    {"hintsvm", hintsvm},
    {"fit_hintsvm", hintsvm},
    {"alhs", alhs},
    {"tsvm", tsvm},
    {"fit_tsvm", tsvm},
    {"klr", klr},
    {"fit_klr", klr},
    {"fisher_surrogate", fisher_surrogate},
    {"greedy_surrogate", greedy_surrogate},
};

std::string quote(const std::string& text) { return '"' + text + '"'; }

std::string answer(const Json& request) try {
    if (request["op"].text != "hello") return OPERATIONS.at(request["op"].text)(request);
    std::vector<std::string> names;
    for (const auto& operation : OPERATIONS) names.push_back(quote(operation.first));
    return field("operations", names);
} catch (const std::exception& error) {
    return field("error", quote(error.what()));
}

int main(int argc, char** argv) {
    for (int i = 1; i < argc; i += 2) {
        std::string option = i + 1 < argc ? argv[i] : "";
        if (option == "--bug") {
            planted_bug = argv[i + 1];
        } else if (option == "--cache-rows") {
            cache_rows = std::max(2, std::atoi(argv[i + 1]));
        } else {
            std::cerr << "usage: port [--bug NAME] [--cache-rows N]\n";
            return 2;
        }
    }
    std::ios::sync_with_stdio(false);
    for (std::string line; std::getline(std::cin, line);) {
        const char* at = line.c_str();
        Json request = parse(at);
        std::cout << "{" + field("id", request["id"].number) + "," + answer(request) + "}" << std::endl;
    }
}
