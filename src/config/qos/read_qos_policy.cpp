// The grammar of qos-policy.conf: blocks between `name` and `end-name` lines, which hold `field: value` lines.
// The text is first cut into blocks, and these are then read in the order in which they refer to each other.
#include <algorithm>
#include <array>

#include "config/files/source.hpp"
#include "config/files/spelling.hpp"
#include "config/qos/policy.hpp"

namespace weft {
namespace {

constexpr std::size_t most_entries = 4096;  // of each kind: every path query may try every rule

// A kind of block: where it may stand, and which fields it may have.
struct Shape {
    std::string_view name;
    std::string_view parent;
    std::string_view fields;  // "*" for any
};

constexpr std::array<Shape, 12> shapes{{
    {"port-groups", "", ""},
    {"port-group", "port-groups", "name use port-guid port-name partition pkey node-type"},
    {"qos-levels", "", ""},
    {"qos-level", "qos-levels", "name use sl mtu-limit rate-limit packet-life pkey path-bits"},
    {"qos-match-rules", "", ""},
    {"qos-match-rule", "qos-match-rules", "use qos-class source destination service-id pkey qos-level-name"},
    {"qos-ulps", "", "*"},
    {"qos-setup", "", ""},
    {"vlarb-tables", "qos-setup", ""},
    {"vlarb-scope", "vlarb-tables", "group across vlarb-high vlarb-low vl-high-limit"},
    {"sl2vl-tables", "qos-setup", ""},
    {"sl2vl-scope", "sl2vl-tables", "group across across-from across-to from to sl2vl-table"},
}};

struct Field {
    std::string_view name;  // as written
    std::string_view value;
};

struct Block {
    const Shape* shape;
    std::string_view start;
    std::vector<Field> fields;

    [[nodiscard]] std::vector<std::string_view> values(std::string_view name) const {
        std::vector<std::string_view> found;
        for (const Field& field : fields)
            if (equal_ignoring_case(field.name, name)) found.push_back(field.value);
        return found;
    }
};

class BlockCutter {
public:
    explicit BlockCutter(Source& source) : source_(&source) {
        for (const Shape& shape : shapes) names_.push_back(shape.name);
    }

    std::vector<Block> cut() && {
        for (const Line& line : source_->statements()) {
            if (source_->is_hopeless()) break;
            const auto [name, value, is_field] = divide(unpunctuated(line.text), ":");
            const bool ends = equal_ignoring_case(name.substr(0, 4), "end-");
            const auto shape = find_word(ends ? name.substr(4) : name, names_);
            if (shape && value.empty())
                ends ? close(shapes[*shape], name) : open(shapes[*shape], name);
            else if (is_field)
                add_field({name, value});
            else
                report_stray(line.text);
        }
        close_all_above(0);
        return std::move(blocks_);
    }

private:
    // The depth of the innermost open block of that name, counting from 1. It is 0 for the empty name, and none if no
    // such block is open.
    [[nodiscard]] std::optional<std::size_t> depth_of(std::string_view name) const {
        for (std::size_t depth = open_.size(); depth > 0; --depth)
            if (blocks_[open_[depth - 1]].shape->name == name) return depth;
        return name.empty() ? std::optional<std::size_t>(0) : std::nullopt;
    }

    void open(const Shape& shape, std::string_view start) {
        if (const auto depth = depth_of(shape.parent))
            close_all_above(*depth);
        else
            source_->report("E5201", start, fmt::format("{} belongs inside {}.", shape.name, shape.parent),
                            fmt::format("Put it between {0} and end-{0}.", shape.parent));
        open_.push_back(blocks_.size());
        blocks_.push_back({&shape, start});
    }

    void close(const Shape& shape, std::string_view end) {
        const auto depth = depth_of(shape.name);
        if (!depth)
            return source_->report("E5202", end, fmt::format("no {} is open here.", shape.name),
                                   "Remove this line, or add the one that opens it.");
        close_all_above(*depth);
        open_.pop_back();
    }

    void close_all_above(std::size_t depth) {
        for (; open_.size() > depth; open_.pop_back()) {
            const Block& block = blocks_[open_.back()];
            source_->report("E5203", block.start, fmt::format("this {} has no end.", block.shape->name),
                            fmt::format("Close it with end-{}.", block.shape->name));
        }
    }

    [[nodiscard]] std::vector<std::string_view> fields_here() const {
        return words(open_.empty() ? "" : blocks_[open_.back()].shape->fields);
    }

    void add_field(const Field& field) {
        const auto known = fields_here();
        if (known.empty())
            report_stray(field.name);
        else if (known[0] == "*" || find_word(field.name, known))
            blocks_[open_.back()].fields.push_back(field);
        else
            source_->report_unknown(field.name, fmt::format("a field of a {}", blocks_[open_.back()].shape->name),
                                    known);
    }

    void report_stray(std::string_view text) {
        const std::string_view here = open_.empty() ? "" : blocks_[open_.back()].shape->name;
        const std::string end = fmt::format("end-{}", here);
        std::vector<std::string_view> expected;
        for (const Shape& shape : shapes)
            if (shape.parent == here) expected.push_back(shape.name);
        if (!here.empty()) expected.push_back(end);
        if (fields_here().empty() || likely_meant(text, expected))
            source_->report_unknown(text, "expected here", expected);
        else
            source_->report("E5204", text, "this line has no colon.",
                            "Write it as in: sl: 1, or in qos-ulps: ipoib : 1");
    }

    Source* source_;
    std::vector<std::string_view> names_;
    std::vector<Block> blocks_;
    std::vector<std::size_t> open_;
};

// The names of the port groups, or of the QoS levels. Letter case is ignored.
struct Names {
    std::vector<std::string_view> written;
    absl::flat_hash_map<std::string, std::size_t> index;
};

class PolicyReader {
public:
    PolicyReader(Source& source, const PartitionPolicy& partitions) : source_(&source) {
        for (const Partition& partition : partitions.partitions())
            partition_keys_.try_emplace(partition.name, partition.pkey);
    }

    QosPolicy read() && {
        const std::vector<Block> blocks = BlockCutter(*source_).cut();
        const auto each = [&](std::string_view name, void (PolicyReader::*reader)(const Block&)) {
            for (std::size_t count = 0; const Block& block : blocks)
                if (block.shape->name == name && has_room(count++, block.start)) (this->*reader)(block);
        };
        each("port-group", &PolicyReader::read_group);
        each("qos-level", &PolicyReader::read_level);
        each("qos-match-rule", &PolicyReader::read_rule);
        each("qos-ulps", &PolicyReader::read_simple_rules);
        each("vlarb-scope", &PolicyReader::pass_over);
        each("sl2vl-scope", &PolicyReader::pass_over);

        if (levels_.index.contains("default")) default_level_ = levels_.index["default"];
        if (!default_level_)
            source_->report({"E5205",
                             "has no default level.",
                             "Add a qos-level named DEFAULT, or to qos-ulps the line: default : 0",
                             {.file = source_->name()}});
        policy_.default_level = default_level_.value_or(0);
        return std::move(policy_);
    }

private:
    bool has_room(std::size_t count, std::string_view where) {
        if (count == most_entries)
            source_->report("E5206", where, fmt::format("there are more than {} of these.", most_entries),
                            "Merge some: lists and ranges can be long.");
        return count < most_entries && !source_->is_hopeless();
    }

    std::optional<std::string_view> single(const Block& block, std::string_view name, bool needed = false) {
        const auto values = block.values(name);
        if (values.size() > 1)
            source_->report("E5207", values[1], fmt::format("this {} has a {} already.", block.shape->name, name),
                            "Remove one of them.");
        if (values.empty() && needed)
            source_->report("E5208", block.start, fmt::format("this {} has no {}.", block.shape->name, name),
                            fmt::format("Add a line that begins with {}:", name));
        return values.empty() ? std::nullopt : std::optional(values[0]);
    }

    // The items between commas. An empty list would match everything or nothing, so it is a mistake.
    std::vector<std::string_view> items(const std::vector<std::string_view>& values) {
        std::vector<std::string_view> found;
        for (const std::string_view value : values) {
            const std::size_t before = found.size();
            for (const std::string_view item : words(value, ","))
                if (!trimmed(item).empty()) found.push_back(unquoted(trimmed(item)));
            if (found.size() == before)
                source_->report("E5209", value, "the list is empty.", "Fill it in, or remove the line.");
        }
        return found;
    }

    Ranges read_ranges(const std::vector<std::string_view>& values, std::string_view what, std::uint64_t most,
                       std::uint64_t base = 0) {
        Ranges ranges;
        for (const std::string_view item : items(values)) {
            const Halves ends = divide(item, "-");
            const auto first = source_->number(ends.before, what, 0, most);
            const auto last = ends.divided ? source_->number(ends.after, what, 0, most) : first;
            if (first && last) ranges.add({base + std::min(*first, *last), base + std::max(*first, *last)});
        }
        ranges.settle();
        return ranges;
    }

    // The P_Keys in the list, without their membership bit.
    Ranges read_pkeys(const std::vector<std::string_view>& values) {
        const Ranges given = read_ranges(values, "a P_Key", 0xFFFF);
        Ranges keys;
        for (const auto& [first, last] : given.ranges()) {
            if (first <= 0x7FFF) keys.add({first, std::min<std::uint64_t>(last, 0x7FFF)});
            if (last > 0x7FFF) keys.add({std::max<std::uint64_t>(first, 0x8000) - 0x8000, last - 0x8000});
        }
        keys.settle();
        return keys;
    }

    Sl read_sl(std::string_view text) { return Sl{source_->number(text, "an SL", 0, 15).value_or(0)}; }

    std::string_view define(Names& names, const Block& block, std::size_t index) {
        const std::string_view name = unquoted(single(block, "name", true).value_or(""));
        if (names.index.try_emplace(lower_case(name), index).second)
            names.written.push_back(name);
        else if (!name.empty())
            source_->report("W5210", name, fmt::format("there is a {} of this name already.", block.shape->name),
                            "The first counts. Rename or remove one of them.");
        return name;
    }

    std::size_t look_up(const Names& names, std::string_view name, std::string_view what) {
        if (const auto found = names.index.find(lower_case(name)); found != names.index.end()) return found->second;
        if (!source_->is_hopeless()) source_->report_unknown(name, what, names.written);
        return 0;
    }

    void read_group(const Block& block) {
        define(groups_, block, policy_.groups.size());
        PortGroup& group = policy_.groups.emplace_back();
        group.guids = read_ranges(block.values("port-guid"), "a port GUID", UINT64_MAX);
        group.partitions = read_pkeys(block.values("pkey"));
        for (const std::string_view name : items(block.values("partition"))) {
            if (const auto key = partition_keys_.find(std::string(name)); key != partition_keys_.end())
                group.partitions.add({key->second.value(), key->second.value()});
            else
                source_->report("W5211", name,
                                fmt::format("there is no partition {}, so it adds no ports.", cited(name)),
                                "Check the name in the partitions file.");
        }
        group.partitions.settle();
        for (const std::string_view name : items(block.values("port-name"))) read_port_name(name, group);

        // In the order of Member::Kind, whose values start at 1.
        static constexpr std::array<std::string_view, 5> types{"CA", "SWITCH", "ROUTER", "ALL", "SELF"};
        for (const std::string_view name : items(block.values("node-type"))) {
            if (const auto type = find_word(name, types))
                group.kinds |= 2U << *type;
            else
                source_->report_unknown(name, "a type of node", types);
        }
    }

    void read_port_name(std::string_view name, PortGroup& group) {
        const std::size_t mark = lower_case(name).rfind("/p");
        const auto port = mark == std::string::npos ? std::nullopt : parse_number(name.substr(mark + 2));
        if (port && *port < 255)
            group.ports[std::string(name.substr(0, mark))].emplace_back(*port);
        else
            source_->report("E5212", name, fmt::format("{} is not the name of a port.", cited(name)),
                            "Write the node's description, /P and the port, as in: node01 HCA-1/P1");
    }

    void read_level(const Block& block) {
        QosLevel level{.name = std::string(define(levels_, block, policy_.levels.size()))};
        if (const auto text = single(block, "sl", true)) level.sl = read_sl(*text);
        if (const auto text = single(block, "mtu-limit")) level.mtu_limit = read_mtu(*source_, *text);
        if (const auto text = single(block, "rate-limit")) level.rate_code = read_rate_code(*source_, *text);
        if (const auto text = single(block, "packet-life"))
            level.packet_life = source_->number(*text, "a packet lifetime", 0, 63);
        const Ranges keys = read_pkeys(block.values("pkey"));
        for (const auto& [first, last] : keys.ranges())
            for (std::uint64_t key = first; key <= last; ++key) level.pkeys.emplace_back(key);
        for (const std::string_view bits : block.values("path-bits"))
            source_->report("W5213", bits, "path-bits has no effect, in OpenSM either.", "Remove it.");
        policy_.levels.push_back(std::move(level));
    }

    void read_rule(const Block& block) {
        QosRule rule{.service_ids = read_ranges(block.values("service-id"), "a service ID", UINT64_MAX),
                     .classes = read_ranges(block.values("qos-class"), "a QoS class", 0xFFF),
                     .pkeys = read_pkeys(block.values("pkey")),
                     .line = source_->line_of(block.start)};
        for (const std::string_view name : items(block.values("source")))
            rule.sources.push_back(look_up(groups_, name, "a port group"));
        for (const std::string_view name : items(block.values("destination")))
            rule.destinations.push_back(look_up(groups_, name, "a port group"));
        if (const auto name = single(block, "qos-level-name", true))
            rule.level = look_up(levels_, unquoted(*name), "a QoS level");
        policy_.rules.push_back(std::move(rule));
    }

    void read_simple_rules(const Block& block) {
        for (std::size_t count = 0; const Field& field : block.fields) {
            if (!has_room(count++, field.name)) return;
            const std::size_t level = policy_.levels.size();
            policy_.levels.push_back({.name = std::string(field.name), .sl = read_sl(field.value)});
            if (!equal_ignoring_case(field.name, "default"))
                read_simple_rule(field.name, {.level = level, .line = source_->line_of(field.name)});
            else if (const auto other = levels_.index.contains("default") ? levels_.index["default"]
                                                                          : std::exchange(default_level_, level);
                     other && policy_.levels[*other].sl != policy_.levels[level].sl)
                source_->report("W5214", field.name, "the default level is given twice, with different SLs.",
                                "A qos-level named DEFAULT counts, or else the last such line. Remove one of them.");
        }
    }

    // "protocol" or "protocol, criterion list".
    void read_simple_rule(std::string_view text, QosRule rule) {
        struct Protocol {
            std::string_view criteria;
            Ranges::Range services;  // what it matches without a criterion
        };
        static constexpr std::array<std::string_view, 7> names{"sdp", "rds", "iser", "ipoib", "srp", "any", "default"};
        static constexpr std::array<Protocol, 6> protocols{{
            {"port-num", {0x1'0000, 0x1'FFFF}},
            {"port-num", {0x106'48CA, 0x106'48CA}},
            {"port-num", {0x106'0CBC, 0x106'0CBC}},
            {"pkey"},
            {"target-port-guid"},
            {"service-id pkey target-port-guid source-port-guid source-target-port-guid"},
        }};
        const auto [name, rest, has_criterion] = divide(text, ", \t");
        const auto found = find_word(name, std::span(names).first(protocols.size()));
        if (!found) return source_->report_unknown(name, "a protocol", names);
        const Protocol& protocol = protocols[*found];
        const Halves criterion = divide(rest.starts_with(',') ? trimmed(rest.substr(1)) : rest, " \t");
        const std::string kind = lower_case(criterion.before);

        if (!has_criterion && protocol.criteria == "port-num")
            rule.service_ids.add(protocol.services);
        else if (!has_criterion && protocol.criteria == "pkey")
            rule.pkeys.add({0x7FFF, 0x7FFF});
        else if (!find_word(kind, words(protocol.criteria)))
            source_->report_unknown(criterion.before, fmt::format("a criterion of {}", name), words(protocol.criteria));
        else if (kind == "port-num")
            rule.service_ids =
                read_ranges({criterion.after}, "a port number", 0xFFFF, protocol.services.first >> 16 << 16);
        else if (kind == "service-id")
            rule.service_ids = read_ranges({criterion.after}, "a service ID", UINT64_MAX);
        else if (kind == "pkey")
            rule.pkeys = read_pkeys({criterion.after});
        else {
            // With source-target-port-guid, OpenSM wants both ends in the list, though its manual says either.
            if (kind != "target-port-guid") rule.sources.push_back(policy_.groups.size());
            if (kind != "source-port-guid") rule.destinations.push_back(policy_.groups.size());
            policy_.groups.push_back({.guids = read_ranges({criterion.after}, "a port GUID", UINT64_MAX)});
        }
        policy_.rules.push_back(std::move(rule));
    }

    void pass_over(const Block& block) {
        source_->report("W5215", block.start, "qos-setup has no effect, in OpenSM either.",
                        "Set the tables with the qos_ keys of the options file.");
    }

    Source* source_;
    QosPolicy policy_;
    Names groups_, levels_;
    std::optional<std::size_t> default_level_;
    absl::flat_hash_map<std::string, Pkey> partition_keys_;
};

}  // namespace

QosPolicy read_qos_policy(Source& source, const PartitionPolicy& partitions) {
    return PolicyReader(source, partitions).read();
}

}  // namespace weft
