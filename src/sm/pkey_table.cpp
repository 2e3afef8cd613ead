#include "sm/pkey_table.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace weft {
namespace {

bool is_default(Pkey key) { return key.full() == default_pkey; }

// Returns the keys that still lack a place, the most needed first.
std::vector<Pkey> keep_places(std::span<const Pkey> held, const Entitlement& wanted, std::vector<Pkey>& table) {
    absl::flat_hash_set<Pkey> unplaced(wanted.keys.begin(), wanted.keys.end());
    for (std::size_t index = 0; index < held.size(); ++index)
        if (unplaced.erase(held[index]) > 0) table[index] = held[index];
    // A change between full and limited happens in place.
    for (std::size_t index = 0; index < held.size(); ++index) {
        const Pkey other{held[index].value() ^ 0x8000};
        if (!table[index].is_valid() && unplaced.erase(other) > 0) table[index] = other;
    }
    std::vector<Pkey> rest = wanted.keys;
    std::erase_if(rest, [&](Pkey key) { return !unplaced.contains(key); });
    std::ranges::stable_partition(rest, is_default);
    return rest;
}

}  // namespace

PkeyLayout lay_out_pkeys(std::span<const Pkey> held, const Entitlement& wanted, std::size_t capacity, bool live) {
    PkeyLayout layout;
    std::vector<Pkey>& table = layout.table;
    held = held.first(std::min(held.size(), capacity));
    table.resize(std::min(capacity, held.size() + wanted.keys.size()));
    std::vector<Pkey> rest = keep_places(held, wanted, table);

    if (wanted.first.is_valid() && !table.empty() && table[0] != wanted.first) {
        const auto elsewhere = std::ranges::find(table, wanted.first);
        layout.first_is_misplaced = (live && (table[0].is_valid() || elsewhere != table.end())) || capacity == 1;
        if (!layout.first_is_misplaced) {
            if (elsewhere != table.end()) *elsewhere = {};
            std::erase(rest, wanted.first);
            if (const Pkey displaced = std::exchange(table[0], wanted.first); displaced.is_valid())
                rest.push_back(displaced);
        }
    }

    auto next = rest.begin();
    for (const bool just_freed : {false, true})
        for (std::size_t index = 0; index < table.size() && next != rest.end(); ++index)
            if (!table[index].is_valid() && (just_freed || !live || index >= held.size() || !held[index].is_valid()))
                table[index] = *next++;
    layout.left_out.assign(next, rest.end());

    // Without the default partition, a port cannot reach the SA.
    const auto lacking = std::ranges::find_if(layout.left_out, is_default);
    if (lacking != layout.left_out.end() && !table.empty() && std::ranges::none_of(table, is_default))
        std::swap(*lacking, table.back());
    while (!table.empty() && !table.back().is_valid()) table.pop_back();
    return layout;
}

}  // namespace weft
