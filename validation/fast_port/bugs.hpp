// The switch that plants one bug. bugs.py lists the names.
#pragma once
#include <cstdlib>
#include <string>

inline std::string planted_bug;

// Whether this bug is planted. Each place asks once, so inner loops may use it.
#define BUG(name) ([] { static const bool planted = planted_bug == name; return planted; }())

// How many of n items a loop reaches. Under the bug PREFIX + width, a loop that is long enough for the
// tiled path forgets what follows its last whole tile.
#define REACHED(prefix, n) ([](int count) { \
    static const int width = tile_width(prefix); \
    return width && count > width ? count - count % width : count; \
}(n))

inline int tile_width(const std::string& prefix) {
    return planted_bug.rfind(prefix, 0) == 0 ? std::atoi(planted_bug.c_str() + prefix.size()) : 0;
}
