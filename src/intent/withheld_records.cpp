#include "intent/withheld_records.hpp"

#include "base/text.hpp"

namespace weft {
namespace {

constexpr const char* doubt_key = "doubt";

}  // namespace

std::shared_ptr<const WithheldKeys> read_withheld_keys(const store::Journal& journal) {
    const std::vector<store::Record> records = journal.read(store::Topic::withheld_keys);
    if (records.empty()) return nullptr;
    WithheldKeys withheld{.is_final = journal.find(store::Topic::withheld_keys, doubt_key) == "final"};
    for (const auto& [key, value] : records)
        if (const auto parts = words(key); parts.size() == 2)
            withheld.keys[{Guid{parse_number(parts[0]).value_or(0)}, Pkey{parse_number(parts[1]).value_or(0)}}] =
                !value.empty();
    return std::make_shared<const WithheldKeys>(std::move(withheld));
}

void write_withheld_keys(store::Journal& journal, const WithheldKeys* withheld) {
    std::vector<store::Record> records;
    if (withheld != nullptr) {
        records.push_back({doubt_key, withheld->is_final ? "final" : ""});
        for (const auto& [member, holds_limited] : withheld->keys)
            records.push_back({fmt::format("{} {}", member.first, member.second), holds_limited ? "limited" : ""});
    }
    journal.replace(store::Topic::withheld_keys, std::move(records));
}

}  // namespace weft
