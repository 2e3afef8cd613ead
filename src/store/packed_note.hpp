// An OrderNote as part of a journal record. Include it only in .cpp files.
#pragma once

#include <optional>

#include "base/text.hpp"
#include "store/order_note.hpp"
#include "store/packing.hpp"

namespace weft::store {

struct PackedNote {
    static PackedNote of(const OrderNote& note) {
        return {note.time.time_since_epoch().count(), note.by, note.reason, note.is_automatic};
    }
    // It may come from a damaged disk, or from a peer.
    [[nodiscard]] OrderNote checked() const {
        constexpr std::int64_t year_2200 = 7'258'118'400;
        return {printable(reason.substr(0, OrderNote::longest_reason)),
                printable(by.substr(0, OrderNote::longest_name)),
                std::chrono::sys_seconds(std::chrono::seconds(seconds > 0 && seconds < year_2200 ? seconds : 0)),
                is_automatic.value_or(by == "weftd")};
    }

    // The time is first, so that the earlier of two notes stands when journals are merged.
    std::int64_t seconds = 0;
    std::string by, reason;
    std::optional<bool> is_automatic;  // older records lack it, and tell by the name
    MSGPACK_DEFINE(seconds, by, reason, is_automatic)
};

}  // namespace weft::store
