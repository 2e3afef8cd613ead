#include "sm/steps/pkeys/pkey_table.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace weft::sm {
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

// put_first() leaves a live port a second copy of the key at index 0, at its old index. Queue pairs may use that.
void keep_copies(std::span<const Pkey> held, const Entitlement& wanted, std::vector<Pkey>& table) {
    if (held.empty() || !table[0].is_valid() || (!is_default(table[0]) && table[0] != wanted.first)) return;
    for (std::size_t index = 1; index < held.size(); ++index)
        if (held[index] == held[0] && !table[index].is_valid()) table[index] = table[0];
}

// A host's first IPoIB interface uses index 0, which is the default partition's unless indx0 gives it to another.
Pkey key_for_index_zero(const Entitlement& wanted, Pkey now) {
    if (wanted.first.is_valid()) return wanted.first;
    if (is_default(now)) return now;
    for (const Pkey key : {default_pkey, default_pkey.limited()})
        if (std::ranges::count(wanted.keys, key) > 0) return key;
    return {};
}

// False if that has to wait. A key that is in use at another index is copied, not moved.
bool put_first(Pkey first, std::vector<Pkey>& table, std::vector<Pkey>& rest, bool live) {
    const auto elsewhere = std::ranges::find(table, first);
    if (live && table[0].is_valid()) return false;
    if (live && elsewhere != table.end()) {
        if (std::ranges::count(table, Pkey{}) <= std::ssize(rest)) return false;
    } else if (elsewhere != table.end()) {
        *elsewhere = {};
    }
    std::erase(rest, first);
    if (const Pkey displaced = std::exchange(table[0], first); displaced.is_valid()) rest.push_back(displaced);
    return true;
}

}  // namespace

PkeyLayout lay_out_pkeys(std::span<const Pkey> held, const Entitlement& wanted, std::size_t capacity, bool live) {
    PkeyLayout layout;
    std::vector<Pkey>& table = layout.table;
    held = held.first(std::min(held.size(), capacity));
    table.resize(std::min(capacity, held.size() + wanted.keys.size()));
    std::vector<Pkey> rest = keep_places(held, wanted, table);
    if (live) keep_copies(held, wanted, table);

    if (const Pkey first = table.empty() ? Pkey{} : key_for_index_zero(wanted, table[0]);
        first.is_valid() && table[0] != first) {
        const bool is_placed = capacity > 1 && put_first(first, table, rest, live);
        layout.first_is_misplaced = !is_placed && wanted.first.is_valid();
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

std::vector<Pkey> cut_down(std::span<const Pkey> table, std::span<const Pkey> allowed) {
    const absl::flat_hash_set<Pkey> all(allowed.begin(), allowed.end());
    std::vector<Pkey> left(table.begin(), table.end());
    for (Pkey& key : left)
        if (!all.contains(key.full())) key = all.contains(key.limited()) ? key.limited() : Pkey{};
    return left;
}

}  // namespace weft::sm
