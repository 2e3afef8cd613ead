// What the journal holds, and the form in which its changes go to the disk and to peers.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "store/journal/topics.hpp"

namespace weft::store {

// In an ordered topic the key is text, since a message may have to name it.
struct Record {
    std::string key, value;

    bool operator==(const Record&) const = default;
};

// With no value, it erases the record.
struct Edit {
    std::string key;
    std::optional<std::string> value;

    bool operator==(const Edit&) const = default;
};

// Who made an edit. Each run of a manager is a writer with a random name, and numbers its edits upwards.
struct Stamp {
    std::uint64_t writer = 0;
    std::uint64_t number = 0;

    friend auto operator<=>(const Stamp&, const Stamp&) = default;
};

// A version vector: for each writer, the number up to which its edits are known here.
using Seen = std::map<std::uint64_t, std::uint64_t>;

inline bool covers(const Seen& seen, Stamp stamp) {
    const auto found = seen.find(stamp.writer);
    return found != seen.end() && found->second >= stamp.number;
}

struct StampedEdit {
    Edit edit;
    Stamp stamp;  // only in an ordered topic

    bool operator==(const StampedEdit&) const = default;
};

// What has changed in one topic of a journal between two of its numbers.
struct Update {
    Topic topic{};
    std::uint64_t after = 0;  // 0 if this is all that the topic holds
    std::uint64_t last = 0;
    Seen seen;
    std::vector<StampedEdit> edits;  // the latest of each record, the oldest first
};

}  // namespace weft::store
