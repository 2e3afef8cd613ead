#include "store/text/sa_dump.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"

namespace weft::store {
namespace {

// One `label=value` of a line, and where that value lies in the record's wire form. So one table of these for each kind
// of line serves both to read and to write it.
struct LineField {
    std::string_view label;
    std::size_t offset;  // in bits
    std::size_t width;   // up to 64; or 128, as two numbers; or `name_width`, as quoted text
};
constexpr std::size_t name_width = 512;

// A record's wire form. From bit `spare` on, it holds the values that a line has but the record lacks.
using WireImage = std::array<std::uint8_t, 192>;
constexpr std::size_t spare = 1408;

constexpr std::string_view group_title = "MC Group";
constexpr LineField group_items[] = {{"mgid", 0, 128},         {"port_gid", 128, 128},  {"qkey", 256, 32},
                                     {"mlid", 288, 16},        {"mtu", 304, 8},         {"tclass", 312, 8},
                                     {"pkey", 320, 16},        {"rate", 336, 8},        {"pkt_life", 344, 8},
                                     {"sl_flow_hop", 352, 32}, {"scope_state", 384, 8}, {"proxy_join", 392, 1}};

constexpr std::string_view member_title = "mcm_port:";
constexpr LineField member_items[] = {{"port_gid", 128, 128}, {"scope_state", 384, 8}, {"proxy_join", 392, 1}};

constexpr std::string_view service_title = "Service Record:";
constexpr LineField service_items[] = {{"id", 0, 64},
                                       {"gid", 64, 128},
                                       {"pkey", 192, 16},
                                       {"lease", 224, 32},
                                       {"key", 256, 128},
                                       {"name", 384, name_width},
                                       {"data8", 896, 128},
                                       {"data16", 1024, 128},
                                       {"data32", 1152, 128},
                                       {"data64", 1280, 128},
                                       {"modified_time", spare, 32},
                                       {"lease_period", spare + 32, 32}};

// An InformInfoRecord, and the address of its subscriber.
struct SubscriptionLine {
    wire::InformInfoRecord record;
    Lid lid;
    std::uint32_t queue_pair = 0;
    std::uint32_t q_key = wire::general_q_key;
    std::uint16_t pkey_index = 0;
    Sl sl;

    using Layout = wire::Fields<wire::Field<&SubscriptionLine::record, 0, 480>,       //
                                wire::Field<&SubscriptionLine::lid, 480, 16>,         //
                                wire::Field<&SubscriptionLine::queue_pair, 512, 32>,  //
                                wire::Field<&SubscriptionLine::q_key, 544, 32>,       //
                                wire::Field<&SubscriptionLine::pkey_index, 576, 16>,  //
                                wire::Field<&SubscriptionLine::sl, 596, 4>>;
};
constexpr std::string_view subscription_title = "InformInfo Record:";
constexpr LineField subscription_items[] = {
    {"subscriber_gid", 0, 128},     {"subscriber_enum", 128, 16}, {"InformInfo: gid", 192, 128},
    {"lid_range_begin", 320, 16},   {"lid_range_end", 336, 16},   {"is_generic", 368, 8},
    {"subscribe", 376, 8},          {"trap_type", 384, 16},       {"trap_num", 400, 16},
    {"qpn_resp_time_val", 416, 32}, {"node_type", 456, 24},       {"rep_addr: lid", 480, 16},
    {"path_bits", 496, 8},          {"static_rate", 504, 8},      {"remote_qp", 512, 32},
    {"remote_qkey", 544, 32},       {"pkey_ix", 576, 16},         {"sl", 592, 8}};

struct AliasLine {
    Guid port;
    Lid lid;
    std::uint8_t block = 0;
    std::array<Guid, 8> guids{};

    using Layout = wire::Fields<wire::Field<&AliasLine::port, 0, 64>,   //
                                wire::Field<&AliasLine::lid, 64, 16>,   //
                                wire::Field<&AliasLine::block, 80, 8>,  //
                                wire::Field<&AliasLine::guids, 128, 512>>;
};
constexpr std::string_view alias_title = "GUIDInfo Record:";
constexpr LineField alias_items[] = {{"base_guid", 0, 64}, {"lid", 64, 16},    {"block_num", 80, 8}, {"guid0", 128, 64},
                                     {"guid1", 192, 64},   {"guid2", 256, 64}, {"guid3", 320, 64},   {"guid4", 384, 64},
                                     {"guid5", 448, 64},   {"guid6", 512, 64}, {"guid7", 576, 64}};

// A host chooses a service's name, so it may hold quotes and line ends.
std::string escaped_name(wire::Bytes bytes) {
    std::string text;
    for (const std::uint8_t byte : bytes.first(std::ranges::find(bytes, 0) - bytes.begin()))
        text += byte < ' ' || byte > '~' || byte == '\'' || byte == '\\' ? fmt::format("\\x{:02x}", byte)
                                                                         : std::string(1, static_cast<char>(byte));
    return text;
}

WireImage image_of(const auto& record) {
    WireImage image{};
    wire::encode(record, image);
    return image;
}

std::string line_of(std::string_view title, std::span<const LineField> items, const WireImage& image) {
    std::string line(title);
    const auto number = [&](std::size_t offset, std::size_t width) {
        return fmt::format("0x{:0{}x}", wire::read_bits(image.data(), offset, width), (width + 3) / 4);
    };
    for (const auto& [label, offset, width] : items) {
        line += fmt::format(" {}=", label);
        if (width == name_width)
            line += fmt::format("'{}'", escaped_name(wire::Bytes(image).subspan(offset / 8, width / 8)));
        else if (width == 128)
            line += fmt::format("{}:{}", number(offset, 64), number(offset + 64, 64));
        else
            line += number(offset, width);
    }
    return line + '\n';
}

// Reads the items of one line from left to right.
class LineReader {
public:
    explicit LineReader(std::string_view line) : line_(line), lower_(lower_case(line)) {
        std::ranges::replace(lower_, '\t', ' ');
    }

    [[nodiscard]] bool has_title(std::string_view title) const {
        const auto wanted = words(title), found = words(line_);
        return std::ranges::mismatch(wanted, found, equal_ignoring_case).in1 == wanted.end();
    }

    // Fails with the label of the first item that is missing or wrong.
    Result<WireImage, std::string_view> read(std::span<const LineField> items) {
        WireImage image{};
        for (const auto& [label, offset, width] : items) {
            const std::string_view word = words(label).back();
            at_ = lower_.find(fmt::format(" {}=", word), at_);
            if (at_ == std::string::npos) return word;
            at_ += word.size() + 2;
            const bool read = width == name_width ? read_name(wire::MutableBytes(image).subspan(offset / 8, width / 8))
                              : width == 128
                                  ? read_number(image, offset, 64) && skip(':') && read_number(image, offset + 64, 64)
                                  : read_number(image, offset, width);
            if (!read) return word;
        }
        return image;
    }

private:
    bool skip(char expected) {
        if (at_ >= line_.size()) return false;
        return line_[at_++] == expected;
    }

    bool read_number(WireImage& image, std::size_t offset, std::size_t width) {
        const std::size_t end = std::min(lower_.find_first_of(" :", at_), line_.size());
        const auto number = parse_number(std::string_view(lower_).substr(at_, end - at_), 16);
        at_ = end;
        if (!number || (width < 64 && *number >> width != 0)) return false;
        wire::write_bits(image.data(), offset, width, *number);
        return true;
    }

    // OpenSM escapes nothing, so the name runs to the line's last quote.
    bool read_name(wire::MutableBytes name) {
        const std::size_t end = line_.rfind('\'');
        if (!skip('\'') || end < at_) return false;
        for (std::size_t size = 0; at_ < end; ++size) {
            if (size == name.size()) return false;
            const bool escape = at_ + 4 <= end && line_.substr(at_, 2) == "\\x";
            const auto code = escape ? parse_number(line_.substr(at_ + 2, 2), 16) : std::nullopt;
            name[size] = code ? *code : line_[at_];
            at_ += code ? 4 : 1;
        }
        return true;
    }

    std::string_view line_;
    std::string lower_;
    std::size_t at_ = 0;
};

// Collects registrations, line by line.
struct DumpContents {
    Registrations found;
    Gid group;  // of the last group line, to which member lines belong

    void add_group(const WireImage& image) {
        auto record = wire::decode<wire::McMemberRecord>(image);
        record.port_gid = {};
        record.join_state = 0;
        record.proxy_join = false;
        group = record.mgid;
        found.emplace_back(Group{record});
    }
    void add_member(const WireImage& image) {
        const auto record = wire::decode<wire::McMemberRecord>(image);
        found.emplace_back(Membership{.mgid = group, .member = record.port_gid.guid, .join_state = record.join_state});
    }
    void add_service(const WireImage& image) { found.emplace_back(Service{wire::decode<wire::ServiceRecord>(image)}); }
    void add_subscription(const WireImage& image) {
        const auto line = wire::decode<SubscriptionLine>(image);
        found.emplace_back(Subscription{line.record.subscriber.guid, line.record.info, line.pkey_index, line.sl});
    }
    void add_aliases(const WireImage& image) {
        const auto line = wire::decode<AliasLine>(image);
        std::uint16_t index = line.block * line.guids.size();
        for (const Guid guid : line.guids) {
            if (guid && index != 0) found.emplace_back(Alias{line.port, index, guid});
            ++index;
        }
    }
};

struct LineKind {
    std::string_view title;
    std::span<const LineField> items;
    void (DumpContents::*add)(const WireImage&);
};
constexpr LineKind line_kinds[] = {{group_title, group_items, &DumpContents::add_group},
                                   {member_title, member_items, &DumpContents::add_member},
                                   {service_title, service_items, &DumpContents::add_service},
                                   {subscription_title, subscription_items, &DumpContents::add_subscription},
                                   {alias_title, alias_items, &DumpContents::add_aliases}};

// OpenSM wants aliases before their use, and members right after their group.
class DumpFormatter {
public:
    DumpFormatter(std::span<const LidEntry> lids, std::uint64_t subnet_prefix) : subnet_prefix_(subnet_prefix) {
        for (const LidEntry& entry : lids) lids_[entry.port] = entry.first;
    }

    void operator()(const Alias& alias) {
        const auto block = static_cast<std::uint8_t>(alias.index / AliasLine{}.guids.size());
        AliasLine first{alias.port, lids_[alias.port], block, {block == 0 ? alias.port : Guid{}}};
        aliases_.try_emplace({alias.port, block}, first).first->second.guids[alias.index % first.guids.size()] =
            alias.alias;
    }
    void operator()(const Group& group) {
        const std::string title = fmt::format("{} {:#06x} :", group_title, group.record.mlid);
        groups_[group.record.mgid].insert(0, line_of(title, group_items, image_of(group.record)));
    }
    void operator()(const Membership& membership) {
        const wire::McMemberRecord record{.port_gid = {subnet_prefix_, membership.member},
                                          .scope = static_cast<std::uint8_t>(membership.mgid.prefix >> 48 & 0xF),
                                          .join_state = membership.join_state};
        groups_[membership.mgid] += line_of(member_title, member_items, image_of(record));
    }
    void operator()(const Service& service) {
        WireImage image = image_of(service.record);
        wire::write_bits(image.data(), spare + 32, 32, service.record.lease_seconds);
        rest_ += line_of(service_title, service_items, image);
    }
    void operator()(const Subscription& subscription) {
        const SubscriptionLine line{.record = {{subnet_prefix_, subscription.port}, 0, subscription.info},
                                    .lid = lids_[subscription.port],
                                    .queue_pair = subscription.info.queue_pair,
                                    .pkey_index = subscription.pkey_index,
                                    .sl = subscription.sl};
        rest_ += line_of(subscription_title, subscription_items, image_of(line));
    }

    [[nodiscard]] std::string text() const {
        std::string all;
        for (const auto& [place, line] : aliases_) all += line_of(alias_title, alias_items, image_of(line));
        for (const auto& [mgid, group] : groups_)
            if (group.starts_with(group_title)) all += group + '\n';
        return all + rest_;
    }

private:
    std::uint64_t subnet_prefix_;
    absl::flat_hash_map<Guid, Lid> lids_;
    std::map<std::pair<Guid, std::uint8_t>, AliasLine> aliases_;
    std::map<Gid, std::string> groups_;
    std::string rest_;
};

}  // namespace

Result<Registrations> parse_sa_dump(std::string_view text, const std::string& file) {
    DumpContents contents;
    bool has_text = false;
    for (const Line& line : lines(text)) {
        const auto refuse = [&](const std::string& cause) {
            return Diagnostic{
                "E2303",
                fmt::format("{}, so nothing in this file is restored.", cause),
                "Give the file that OpenSM or Weft wrote. Without it, hosts register again by themselves.",
                // The line is not shown, since it may hold a service's key.
                {.file = file, .line = line.number}};
        };
        LineReader reader(line.text);
        const auto* kind =
            std::ranges::find_if(line_kinds, [&](const LineKind& one) { return reader.has_title(one.title); });
        if (kind == std::end(line_kinds)) {
            has_text |= !trimmed(line.text).empty() && !trimmed(line.text).starts_with('#');
            continue;
        }
        const auto image = reader.read(kind->items);
        if (!image) return refuse(fmt::format("{}= is missing, or its value is wrong", image.error()));
        if (kind->title == member_title && contents.group == Gid{}) return refuse("a member comes before any group");
        (contents.*kind->add)(*image);
    }
    if (has_text && contents.found.empty())
        return Diagnostic{"E2304", "holds no line of an opensm-sa.dump.", "Check sa_db_file.", {.file = file}};
    return contents.found;
}

std::string format_sa_dump(const Registrations& registrations, std::span<const LidEntry> lids,
                           std::uint64_t subnet_prefix) {
    DumpFormatter formatter(lids, subnet_prefix);
    for (const Registration& registration : registrations) std::visit(formatter, registration);
    return formatter.text();
}

}  // namespace weft::store
