// One SA request on its way to an answer. A handler reads it, adds records or plans a scan that will, and returns a
// status. A scan runs in slices, so that a large table holds up nobody else.
#pragma once

#include <absl/container/inlined_vector.h>

#include <functional>
#include <memory>
#include <optional>

#include "sa/sa_state.hpp"
#include "transport/transport.hpp"
#include "wire/components.hpp"

namespace weft::sa {

inline constexpr std::size_t largest_reply = 32 << 20;

struct Request {
    Address from;
    absl::InlinedVector<std::uint8_t, wire::mad_size> bytes;  // at least one whole packet

    bool operator==(const Request&) const = default;
};

class Query {
public:
    Query(Request&& request, std::shared_ptr<PathCache> cache, AnyPort caller);

    [[nodiscard]] const Request& request() const { return request_; }
    [[nodiscard]] const wire::SaHeader& header() const { return header_; }
    [[nodiscard]] wire::Method method() const { return header_.mad.method; }
    [[nodiscard]] wire::Bytes data() const { return wire::Bytes(request_.bytes).subspan(wire::sa_header_size); }
    [[nodiscard]] const Snapshot& snapshot() const { return cache_->snapshot(); }
    [[nodiscard]] PathCache& cache() const { return *cache_; }
    [[nodiscard]] const Topology& topology() const { return *snapshot().topology; }

    [[nodiscard]] AnyPort caller() const { return caller_; }
    [[nodiscard]] Guid caller_guid() const { return guid_of(topology(), caller_); }
    // Whether it carries the SA key. A request with a wrong key is dropped before any handler sees it. A virtual port's
    // key is not looked at: it belongs to a tenant, and the default key is no secret.
    [[nodiscard]] bool trusted() const { return header_.key != 0 && !caller_.is_virtual(); }
    // An untrusted caller sees only its own partitions, and the ports that it can talk to.
    [[nodiscard]] bool may_see(AnyPort port) const;
    [[nodiscard]] bool may_see(Pkey partition) const;

    template <class Record>
    [[nodiscard]] Record wanted() const {
        return wire::decode<Record>(data());
    }
    // Whether the request's component mask has all these bits.
    [[nodiscard]] bool has(wire::ComponentMask mask) const { return (header_.components & mask) == mask; }
    template <class T>
    [[nodiscard]] std::optional<T> given(wire::ComponentMask mask, const T& value) const {
        return has(mask) ? std::optional(value) : std::nullopt;
    }
    // Leaves these components to the handler: `matches` and `offer` no longer compare them.
    void take_over(wire::ComponentMask mask) { compared_ &= ~mask; }

    template <class Record>
    [[nodiscard]] bool matches(const Record& record) const {
        std::array<std::uint8_t, Record::Layout::bytes> bytes{};
        wire::encode(record, bytes);
        return wire::agree(wire::components_of<Record>, compared_, bytes.data(), data().data());
    }
    template <class Record>
    void add(const Record& record) {
        wire::encode(record, room_for(wire::padded_size<Record>));
    }
    // Adds the record if it matches.
    template <class Record>
    void offer(const Record& record) {
        ++work_;
        if (compared_ == 0 || matches(record)) add(record);
    }

    // Plans to call `visit` with each number below `count`.
    void scan(std::size_t count, const std::function<void(std::size_t)>& visit);
    // Plans to call `visit` with each value of an ordered map, which may change meanwhile.
    template <class Map>
    void scan(const Map& map, const std::function<void(const typename Map::mapped_type&)>& visit) {
        plan(map.size(), [&map, visit, last = std::optional<typename Map::key_type>()]() mutable {
            const auto next = last ? map.upper_bound(*last) : map.begin();
            if (next == map.end()) return false;
            last = next->first;
            visit(next->second);
            return true;
        });
    }
    [[nodiscard]] bool is_long() const { return is_long_; }
    // Runs one slice of the scan. Returns whether the answer is complete.
    bool advance();

    // For the statistics: the paths for which the LFTs had to be walked.
    void count_followed_route() { ++routes_followed_; }
    [[nodiscard]] std::size_t routes_followed() const { return routes_followed_; }
    [[nodiscard]] bool is_too_large() const { return reply_.size() > largest_reply; }
    // Returns the whole reply. `status` is what the handler returned.
    wire::Bytes finish(wire::Status status);

private:
    void plan(std::size_t steps, std::function<bool()> step);
    wire::MutableBytes room_for(std::size_t record_size);
    [[nodiscard]] bool wants_table() const;

    Request request_;
    wire::SaHeader header_;
    std::shared_ptr<PathCache> cache_;
    AnyPort caller_;
    wire::ComponentMask compared_;

    std::function<bool()> step_;  // false once there is nothing left to do
    bool is_long_ = false;
    std::size_t work_ = 0;

    absl::InlinedVector<std::uint8_t, wire::mad_size> reply_;
    std::size_t record_count_ = 0;
    std::size_t routes_followed_ = 0;
};

// What a handler returns when the manager must first read something: the request is tried again with a later snapshot.
inline constexpr wire::Status not_yet = wire::Status::busy;

}  // namespace weft::sa
