#include "replica/message.hpp"

#include "base/text.hpp"
#include "store/packing.hpp"

namespace weft::replica {
namespace {

// Topics travel by name, so that a release may have observed ones which its peer lacks.
using PackedEdit = std::tuple<std::string, std::optional<std::string>, std::uint64_t, std::uint64_t>;
using PackedUpdate = std::tuple<std::string, std::uint64_t, std::uint64_t, store::Seen, std::vector<PackedEdit>>;

struct PackedMessage {
    std::uint32_t format = journal_format;
    Sender sender;
    std::uint8_t state = 0;
    Receipt receipt;
    std::map<std::string, std::uint64_t> taken;
    std::vector<PackedUpdate> updates;
    std::uint64_t last_order = 0;

    MSGPACK_DEFINE(format, sender.run, sender.sequence, sender.port, sender.node, sender.subnet_prefix, state,
                   sender.leads, sender.is_new, sender.generation, sender.differences, sender.disk_trouble, receipt.run,
                   receipt.is_on_same_fabric, taken, receipt.stored, updates, last_order)
};

// Every format begins with its number.
struct FormatOnly {
    std::uint32_t format = 0;
    MSGPACK_DEFINE(format)
};

std::optional<Message> message_in(PackedMessage packed) {
    constexpr std::size_t longest_text = 1000, most_differences = 200;
    Message message{std::move(packed.sender), packed.receipt, {}, packed.last_order};
    Sender& sender = message.sender;
    const auto is_long = [](const std::string& text) { return text.size() > longest_text; };
    if (sender.run == 0 || !sender.port || packed.state > 3 || sender.differences.size() > most_differences ||
        is_long(sender.node) || std::ranges::any_of(sender.differences, is_long))
        return std::nullopt;
    sender.state = static_cast<wire::SmState>(packed.state);
    sender.disk_trouble.resize(std::min(sender.disk_trouble.size(), longest_text));
    for (const auto& [name, number] : packed.taken)
        if (const auto topic = store::topic_named(name)) message.receipt.taken[*topic] = number;
    for (auto& [name, after, last, seen, edits] : packed.updates) {
        const auto topic = store::topic_named(name);
        if (!topic) continue;
        message.updates.push_back({*topic, after, last, std::move(seen)});
        for (auto& [key, value, writer, number] : edits)
            message.updates.back().edits.push_back({{std::move(key), std::move(value)}, {writer, number}});
    }
    return message;
}

}  // namespace

std::string encode(const Message& message) {
    PackedMessage packed{.sender = message.sender,
                         .state = static_cast<std::uint8_t>(message.sender.state),
                         .receipt = message.receipt,
                         .last_order = message.last_order};
    for (const auto& [topic, number] : message.receipt.taken) packed.taken.emplace(traits_of(topic).name, number);
    for (const store::Update& update : message.updates) {
        std::vector<PackedEdit> edits;
        edits.reserve(update.edits.size());
        for (const auto& [edit, stamp] : update.edits)
            edits.emplace_back(edit.key, edit.value, stamp.writer, stamp.number);
        packed.updates.emplace_back(traits_of(update.topic).name, update.after, update.last, update.seen,
                                    std::move(edits));
    }
    return store::pack(packed);
}

Result<Message> decode(std::string_view bytes) {
    auto packed = store::unpack<PackedMessage>(bytes);
    const std::uint32_t format =
        packed ? packed->format : store::unpack<FormatOnly>(bytes).value_or(FormatOnly{}).format;
    if (format > journal_format)
        return Diagnostic{"E2501",
                          fmt::format("the journal's format is {} on one manager, and the other reads only up to {}.",
                                      format, journal_format),
                          "Upgrade the older one. Until then they share nothing."};
    if (auto message = packed && format == journal_format ? message_in(*std::move(packed)) : std::nullopt)
        return *std::move(message);
    return Diagnostic{"E2502", "that is not a message of a Weft manager.", "Check the URL in --peer."};
}

}  // namespace weft::replica
