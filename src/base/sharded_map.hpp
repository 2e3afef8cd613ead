// A hash map that is cheap to copy and then change. A copy shares its 64 shards with the original, and a change copies
// only the shard that it touches.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <vector>

#include "base/shared.hpp"
#include "base/strong.hpp"

namespace weft {

template <StrongNumber Key, class Value>
class ShardedMap {
public:
    // Null if there is none. It is good until this map is next changed.
    [[nodiscard]] const Value* find(Key key) const {
        const Shard& shard = *shards_[shard_of(key)];
        const auto found = shard.find(key);
        return found == shard.end() ? nullptr : &found->second;
    }
    [[nodiscard]] std::size_t size() const {
        std::size_t count = 0;
        for (const Shared<Shard>& shard : shards_) count += shard->size();
        return count;
    }

    // Adds the key if it is new.
    Value& edit(Key key) { return shards_[shard_of(key)].edit()[key]; }
    void erase(Key key) {
        if (find(key) != nullptr) shards_[shard_of(key)].edit().erase(key);
    }

    // Calls `visit` with each key and its value, in no order.
    void for_each(auto&& visit) const {
        for (const Shared<Shard>& shard : shards_)
            for (const auto& [key, value] : *shard) visit(key, value);
    }
    // Calls `visit` once with each key whose value may differ between the two. Shared shards are skipped.
    void for_each_unshared(const ShardedMap& other, auto&& visit) const {
        for (std::size_t at = 0; at < shards_.size(); ++at) {
            if (shards_[at].shares_with(other.shards_[at])) continue;
            for (const auto& entry : *shards_[at]) visit(entry.first);
            for (const auto& entry : *other.shards_[at])
                if (!shards_[at]->contains(entry.first)) visit(entry.first);
        }
    }

private:
    using Shard = absl::flat_hash_map<Key, Value>;
    static constexpr unsigned shard_bits = 6;

    static std::size_t shard_of(Key key) {
        return (std::uint64_t{key.value()} * 0x9E37'79B9'7F4A'7C15) >> (64 - shard_bits);
    }

    std::vector<Shared<Shard>> shards_{std::size_t{1} << shard_bits, Shared<Shard>{}};
};

}  // namespace weft
