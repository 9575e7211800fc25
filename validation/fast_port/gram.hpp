// A Gram matrix, given or computed from rows, behind a cache of the rows most recently used.
#pragma once
#include "rows.hpp"

inline int cache_rows = 128;

class Gram {
public:
    explicit Gram(const Json& request) {
        if (const Json* K = request.find("K")) {
            for (const Json& row : K->items) given.push_back(row.numbers);
        } else {
            X = Rows(request["X"]);
            kernel = Kernel(request);
        }
        int n = given.empty() ? X.size() : given.size();
        slot_of.assign(n, -1);
        for (int i = 0; i < n; ++i) diagonal.push_back(entry(i, i));
    }

    Vector diagonal;

    int size() const { return diagonal.size(); }
    double entry(int i, int j) const { return given.empty() ? kernel(X, i, j) : given[i][j]; }

    // Valid while it is one of the last two asked for.
    const double* row(int i) {
        if (BUG("narrow-row")) i = uint8_t(i);
        if (slot_of[i] < 0) load(i);
        Slot& slot = slots[slot_of[i]];
        slot.last_use = ++clock;
        return slot.values.data();
    }

    // Whether each row i of `old` is row moved[i] here.
    bool contains(const Gram& old, const Indices& moved) const {
        if (given.empty() != old.given.empty() || !(kernel == old.kernel)) return false;
        for (int i = 0; i < old.size(); ++i) {
            if (given.empty() && !old.X.same_row(i, X, moved[i])) return false;
            for (size_t j = 0; j < old.given.size(); ++j)
                if (old.given[i][j] != given[moved[i]][moved[j]]) return false;
        }
        return true;
    }

    // Takes over the cached rows of an equal matrix.
    void inherit(Gram& old) {
        slots = std::move(old.slots);
        slot_of = std::move(old.slot_of);
        clock = old.clock;
    }

private:
    struct Slot {
        int owner;
        long last_use;
        Vector values;
    };
    std::vector<Vector> given;
    Rows X;
    Kernel kernel;
    std::vector<Slot> slots;
    Indices slot_of;
    long clock = 0;

    void load(int i) {
        auto slot = slots.end();
        if (int(slots.size()) < cache_rows) {
            slot = slots.insert(slot, {i, 0, Vector(size())});
        } else {
            auto older = [](const Slot& a, const Slot& b) { return a.last_use < b.last_use; };
            slot = std::min_element(slots.begin(), slots.end(), older);
            if (!BUG("stale-cache-row")) slot_of[slot->owner] = -1;
        }
        slot->owner = i;
        slot_of[i] = slot - slots.begin();
        for (int j = 0; j < size(); ++j) slot->values[j] = entry(i, j);
        if (BUG("float-cache") && size() > 1024)
            for (double& value : slot->values) value = float(value);
    }
};
