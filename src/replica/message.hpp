// What two managers send each other. A request and its reply are of one kind: each says who its sender is, what that
// has of the other's journal, and brings the changes that the other lacks.
#pragma once

#include "base/ids.hpp"
#include "base/result.hpp"
#include "store/journal/update.hpp"
#include "wire/node.hpp"

namespace weft::replica {

// A manager refuses a format that is newer than its own.
inline constexpr std::uint32_t journal_format = 1;
inline constexpr std::size_t longest_message = 256 << 20;

struct Sender {
    std::uint64_t run = 0;       // of its journal
    std::uint64_t sequence = 0;  // rises with each message, since a request and a reply may overtake each other
    Guid port;
    std::string node;
    std::uint64_t subnet_prefix = 0;
    wire::SmState state{};
    bool leads = false;
    bool is_new = false;                   // this run began with no record of an earlier one
    std::uint64_t generation = 0;          // of the last master whose observations it has
    std::vector<std::string> differences;  // between its files and the policy in force
    std::string disk_trouble;
};

// What the sender knows of the receiver.
struct Receipt {
    std::uint64_t run = 0;  // 0 if nothing yet, or only of an earlier run
    bool is_on_same_fabric = false;
    std::map<store::Topic, std::uint64_t> taken;  // for each topic that the sender has, up to which number
    std::uint64_t stored = 0;                     // all orders up to this number are on the sender's disk
};

struct Message {
    Sender sender;
    Receipt receipt;
    std::vector<store::Update> updates;
    std::uint64_t last_order = 0;  // with the updates, the receiver has all orders up to this number; 0 for no promise
};

std::string encode(const Message& message);
Result<Message> decode(std::string_view bytes);

}  // namespace weft::replica
