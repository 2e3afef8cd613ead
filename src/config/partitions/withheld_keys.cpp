#include "config/partitions/withheld_keys.hpp"

#include <algorithm>

namespace weft {

void WithheldKeys::add(Guid port, const Entitlement& granted, std::span<const Pkey> table) {
    const auto holds = [table](Pkey key) { return std::ranges::count(table, key) > 0; };
    for (const Pkey key : granted.keys)
        if (!holds(key) && !holds(key.full())) keys[{port, key}] = holds(key.limited());
}

void WithheldKeys::release(Guid port, Pkey key) {
    keys.erase({port, key.full()});
    keys.erase({port, key.limited()});
}

Entitlement WithheldKeys::taken_from(Entitlement granted, Guid port) const {
    for (auto entry = keys.lower_bound({port, Pkey{}}); entry != keys.end() && entry->first.first == port; ++entry) {
        const Pkey key = entry->first.second, instead = entry->second ? key.limited() : Pkey{};
        if (!entry->second || std::ranges::count(granted.keys, instead) > 0)
            std::erase(granted.keys, key);
        else
            std::ranges::replace(granted.keys, key, instead);
        if (granted.first == key) granted.first = instead;
    }
    return granted;
}

}  // namespace weft
