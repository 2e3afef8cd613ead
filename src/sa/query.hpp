#pragma once

#include <absl/container/inlined_vector.h>

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "sa/context.hpp"
#include "transport/transport.hpp"
#include "wire/components.hpp"

namespace weft::sa {

inline constexpr std::size_t largest_reply = 32 << 20;

struct Request {
    Address from;
    absl::InlinedVector<std::uint8_t, wire::mad_size> bytes;  // at least one whole packet

    bool operator==(const Request&) const = default;
};

// One request on its way to an answer. A handler reads it, adds records or plans a scan that will, and returns a
// status. A scan runs in slices, so that a large table holds up nobody else.
class Query {
public:
    Query(Request&& request, std::shared_ptr<Atlas> atlas, EndPortId caller);

    [[nodiscard]] const Request& request() const { return request_; }
    [[nodiscard]] const wire::SaHeader& header() const { return header_; }
    [[nodiscard]] wire::Method method() const { return header_.mad.method; }
    [[nodiscard]] wire::Bytes data() const { return wire::Bytes(request_.bytes).subspan(wire::sa_header_size); }
    [[nodiscard]] const Snapshot& snapshot() const { return atlas_->snapshot(); }
    [[nodiscard]] Atlas& atlas() const { return *atlas_; }
    [[nodiscard]] const Topology& topology() const { return *snapshot().topology; }

    [[nodiscard]] EndPortId caller() const { return caller_; }
    // A request with a wrong key never gets this far.
    [[nodiscard]] bool trusted() const { return header_.key != 0; }
    [[nodiscard]] bool may_see(EndPortId port) const;
    [[nodiscard]] bool may_see(Pkey partition) const;

    template <class Record>
    [[nodiscard]] Record wanted() const {
        return wire::decode<Record>(data());
    }
    // Whether all these components are given.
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

    // The paths for which the forwarding tables had to be followed.
    void count_followed_route() { ++routes_followed_; }
    [[nodiscard]] std::size_t routes_followed() const { return routes_followed_; }
    [[nodiscard]] bool is_too_large() const { return reply_.size() > largest_reply; }
    // The whole datagram. `status` is the handler's.
    wire::Bytes finish(wire::Status status);

private:
    void plan(std::size_t steps, std::function<bool()> step);
    wire::MutableBytes room_for(std::size_t record_size);
    [[nodiscard]] bool wants_table() const;

    Request request_;
    wire::SaHeader header_;
    std::shared_ptr<Atlas> atlas_;
    EndPortId caller_;
    wire::ComponentMask compared_;

    std::function<bool()> step_;  // false once there is nothing left to do
    bool is_long_ = false;
    std::size_t work_ = 0;

    absl::InlinedVector<std::uint8_t, wire::mad_size> reply_;
    std::size_t record_count_ = 0;
    std::size_t routes_followed_ = 0;
};

// What a handler returns when the manager must first read something: the request is asked again of a later Snapshot.
inline constexpr wire::Status not_yet = wire::Status::busy;

// Whether `value` compares with `wanted` as the selector demands.
constexpr bool satisfies(unsigned value, wire::Selector selector, unsigned wanted) {
    switch (selector) {
        case wire::Selector::greater_than: return value > wanted;
        case wire::Selector::less_than: return value < wanted;
        case wire::Selector::exactly: return value == wanted;
        default: return true;
    }
}

// As wire::rate_within() for current hosts, in a few steps.
wire::Rate rate_code_within(std::uint32_t megabits);

// What a request says of MTU, rate and packet lifetime. A value without its selector says nothing.
struct Selectors {
    wire::Selected<Mtu> mtu{wire::Selector::best};
    wire::Selected<wire::Rate> rate{wire::Selector::best};
    wire::Selected<std::uint8_t> packet_life{wire::Selector::best};

    template <class Record>
    static Selectors of(const Query& query, const Record& record) {
        Selectors selectors;
        if (query.has(wire::mask_of(&Record::mtu))) selectors.mtu = record.mtu;
        if (query.has(wire::mask_of(&Record::rate))) selectors.rate = record.rate;
        if (query.has(wire::mask_of(&Record::packet_life))) selectors.packet_life = record.packet_life;
        return selectors;
    }

    [[nodiscard]] bool accept(const Limits& values) const;
    // The greatest values within the limits that are accepted, if any are.
    [[nodiscard]] std::optional<Limits> fit(Limits limits, const Config& config) const;
};

}  // namespace weft::sa
