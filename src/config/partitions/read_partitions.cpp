// The grammar of partitions.conf:  [name][=pkey][, flag]... : [port[=membership] | mgid=gid[, flag]...]... ;
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <utility>

#include "config/files/source.hpp"
#include "config/files/spelling.hpp"
#include "config/partitions/chosen_keys.hpp"
#include "config/partitions/tenants.hpp"

namespace weft {
namespace {

constexpr std::size_t most_groups = 16'383;  // one for each multicast LID

// Flags may be abbreviated, and the first match in this order wins, as in OpenSM. Those before `ipoib` describe a
// multicast group.
enum class Flag { mtu, rate, scope, q_key, traffic_class, sl, flow_label, ipoib, index_zero, default_membership };
constexpr std::array<std::string_view, 10> flag_names{"mtu", "rate",      "scope", "Q_Key", "TClass",
                                                      "sl",  "FlowLabel", "ipoib", "indx0", "defmember"};
constexpr std::array<std::string_view, 3> membership_names{"limited", "full", "both"};
// Indexed by Member::Kind. Index 0 matches no port.
constexpr std::array<std::string_view, 6> kind_names{"NONE", "ALL_CAS", "ALL_SWITCHES", "ALL_ROUTERS", "ALL", "SELF"};
constexpr std::array<std::string_view, 2> virtual_kind_names{"ALL_VCAS", "ALL_VPORTS"};

std::optional<std::size_t> find_shortened(std::string_view word, std::span<const std::string_view> names,
                                          std::size_t shortest = 1) {
    if (const auto whole = find_word(word, names); whole || word.size() < shortest) return whole;
    for (std::size_t at = 0; at < names.size(); ++at)
        if (equal_ignoring_case(word, names[at].substr(0, word.size()))) return at;
    return std::nullopt;
}

// "word" or "word = value".
struct Item {
    std::string_view word;
    std::string_view value;
    bool has_value = false;
};

// Takes the next item off the front of `rest`. Commas divide items, and so do blanks where someone has left the comma
// out.
std::optional<Item> take_item(std::string_view& rest) {
    const auto take = [&rest](std::size_t size) {
        return std::exchange(rest, rest.substr(std::min(size, rest.size()))).substr(0, size);
    };
    take(rest.find_first_not_of(" \t,"));
    if (rest.empty()) return std::nullopt;
    const std::string_view word = take(rest.find_first_of(" \t,="));
    take(rest.find_first_not_of(" \t"));
    if (!rest.starts_with('=')) return Item{word, word.substr(word.size())};
    take(rest.find_first_not_of(" \t", 1));
    return Item{word, take(rest.find_first_of(" \t,")), true};
}

auto settings_of(const PartitionGroup& group) {
    return std::tie(group.mtu, group.rate_code, group.sl, group.q_key, group.traffic_class, group.flow_label);
}

struct GroupFlags {
    PartitionGroup group;
    std::uint16_t scopes = 0;  // a bit for each
};

// What the part before the colon says, which holds until the semicolon.
struct Definition {
    std::size_t partition = 0;
    std::string_view start;
    GroupFlags flags;
    Membership membership = Membership::limited;
    bool at_index_zero = false;
};

class PartitionReader {
public:
    PartitionReader(Source& source, bool qos, ChosenKeys chosen, const PartitionPolicy* earlier, const Tenants* tenants)
        : source_(&source), qos_(qos), tenants_(tenants), chosen_(std::move(chosen)) {
        add_partition({.name = "Default", .pkey = default_pkey.limited(), .members = {{.kind = Member::Kind::all}}});
        for (const auto& [name, key] : chosen_) reserved_.insert(key);
        for (const Partition& old : earlier != nullptr ? earlier->partitions() : std::span<const Partition>()) {
            reserved_.insert(old.pkey);
            if (old.key_was_chosen) in_use_.insert(old.pkey);
            if (!old.name.empty()) earlier_keys_.try_emplace(old.name, old.pkey);
        }
    }

    PartitionPolicy read() && {
        for (const Line& line : source_->statements()) {
            line_ = static_cast<std::uint32_t>(line.number);
            for (Halves part{.after = line.text, .divided = true}; part.divided && !source_->is_hopeless();) {
                part = divide(part.after, ";");
                read_part(part.before);
                if (part.divided) open_.reset();
            }
        }
        check_ending();
        // A key that the file now gives is no longer Weft's to keep.
        std::erase_if(chosen_, [this](const auto& entry) {
            const auto holder = by_key_.find(entry.second);
            return holder != by_key_.end() && !partitions_[holder->second].key_was_chosen;
        });
        std::string text = join_policy_text(chosen_, partitions_, source_->text());
        return {std::move(partitions_), std::move(text)};
    }

private:
    // Refuse a file that may be truncated: the part that is missing could be the very entry that restricts a port.
    void check_ending() {
        if (open_ && !source_->has_errors())
            source_->report("E5101", open_->start,
                            "the file ends inside this definition, so it may have been cut short.",
                            "If it was, restore it. If nothing is missing, end the definition with a semicolon.");
        if (partitions_.size() == 1 && partitions_[0].line == 0 && !source_->has_errors())
            source_->report({"E5102",
                             "defines no partition, so it may have been cut short.",
                             "If it was, restore it. A fabric with no tenants needs only: Default=0x7fff, ipoib : "
                             "ALL=full;",
                             {.file = source_->name()}});
    }

    void read_part(std::string_view text) {
        if (text.empty()) return;
        auto [head, members, has_colon] = divide(text, ":");
        const bool defines = has_colon && lower_case(head).find("mgid") == std::string::npos;
        if (open_ && !defines) return read_members(text);
        if (open_)
            source_->report(
                "E5103", text,
                fmt::format("a definition begins inside the one on line {}.", source_->line_of(open_->start)),
                "End that one with a semicolon.");
        if (!has_colon)
            return source_->report("E5104", text, "this is not a definition: it has no colon.",
                                   "Write it as in: storage=0x10, ipoib : ALL=full;  A comment begins with #.");
        read_head(head);
        // OpenSM's manual has an example with "defmember=limited :" after the colon.
        if (const Halves more = divide(members, ":"); more.divided && lower_case(members).starts_with("defmember")) {
            open_->membership = read_membership(divide(more.before, "=").after);
            members = more.after;
        }
        read_members(members);
    }

    void read_head(std::string_view head) {
        std::string_view name = unquoted(trimmed(head.substr(0, head.find_first_of("=,"))));
        std::string_view items = head.substr(std::min(head.find_first_of("=,"), head.size()));
        std::optional<std::string_view> key;
        if (head.find('=') < head.find(','))
            key = take_item(items)->value;
        else if (begins_with_digit(name))
            key = std::exchange(name, name.substr(0, 0));

        open_ = Definition{.partition = key ? partition_by_key(name, *key) : partition_by_name(name), .start = head};
        bool ipoib = false;
        while (const auto item = take_item(items)) {
            const auto found = find_shortened(item->word, flag_names);
            const auto flag = static_cast<Flag>(found.value_or(0));
            if (!found)
                source_->report_unknown(item->word, "a flag of a partition", flag_names);
            else if (flag < Flag::ipoib)
                read_group_flag(flag, *item, open_->flags);
            else if (flag == Flag::default_membership)
                open_->membership = read_membership(item->value);
            else if (item->has_value)
                source_->report("E5105", item->value, "this flag takes no value.",
                                "Write the flag alone, or leave it out.");
            else
                (flag == Flag::ipoib ? ipoib : open_->at_index_zero) = true;
        }
        Sl& sl = open_->flags.group.sl;
        if (!qos_ && std::exchange(sl, {}) != Sl{})
            source_->report("W5106", head, "sl has no effect while QoS is off.",
                            "Remove it, or turn on QoS with -Q, which also programs the VLs of every port.");
        partition().sl = sl;
        if (partition().line == 0) partition().line = line_;
        // Hosts look for the broadcast group at link-local scope, and OpenSM puts it there whatever the file says.
        if (ipoib) add_group(broadcast_gid(partition().pkey), {open_->flags.group}, head);
    }

    std::size_t partition_by_key(std::string_view name, std::string_view key) {
        const auto number = source_->number(key, "a P_Key", 0, 0xFFFF);
        const Pkey pkey = Pkey{number.value_or(0)}.limited();
        if (number && !pkey.is_valid())
            source_->report("W5107", key, "only the low 15 bits of a P_Key count, and they are 0, so a key is chosen.",
                            "Write a key from 0x0001 to 0x7fff.");
        if (!pkey.is_valid()) return partition_by_name(name);
        const auto known = by_key_.find(pkey);
        if (known == by_key_.end()) return add_partition({.name = std::string(name), .pkey = pkey});

        const Partition& same = partitions_[known->second];
        if (same.name == name || (!same.key_was_chosen && (name.empty() || same.line == 0))) return known->second;
        if (same.key_was_chosen)
            report_taken_key(key, pkey, same.line, line_);
        else
            source_->report(
                "W5109", key, fmt::format("{} has this key too, so the two are one partition.", same.title()),
                "If they are meant to be apart, give the newer one another key. Bit 0x8000 does not count.");
        return known->second;
    }

    std::size_t partition_by_name(std::string_view name) {
        if (const auto known = by_name_.find(std::string(name)); known != by_name_.end()) return known->second;
        if (name.find_first_of(" \t") != std::string_view::npos)
            source_->report("W5110", name,
                            fmt::format("all of {} is taken as the name, and a key is chosen.", cited(name)),
                            "Put = before a key, and a comma before a flag.");
        const std::string known_as = name.empty() ? name_for_unnamed(++unnamed_) : std::string(name);
        Pkey pkey = earlier_keys_[known_as];
        if (!pkey.is_valid() && chosen_.contains(known_as)) pkey = chosen_[known_as];
        if (const auto holder = by_key_.find(pkey); holder != by_key_.end() && in_use_.contains(pkey))
            report_taken_key(name, pkey, line_, partitions_[holder->second].line);
        const bool is_a_tenants = tenants_ != nullptr && tenants_->find(pkey) != nullptr;
        if (!pkey.is_valid() || by_key_.contains(pkey) || is_a_tenants) pkey = free_key();
        if (pkey.is_valid()) {
            chosen_[known_as] = pkey;
            return add_partition({.name = std::string(name), .pkey = pkey, .key_was_chosen = true});
        }
        source_->report("E5111", name, "all 32,767 P_Keys are taken, or were those of partitions that have gone.",
                        "Give this partition a key that no host uses any more.");
        return 0;
    }

    Pkey free_key() {
        for (; next_key_ < 0x7FFF; ++next_key_) {
            const Pkey key{next_key_};
            const bool was_a_tenants = tenants_ != nullptr && tenants_->owner_of(key) != nullptr;
            if (!by_key_.contains(key) && !reserved_.contains(key) && !was_a_tenants) return key;
        }
        return {};
    }

    void report_taken_key(std::string_view where, Pkey key, std::uint32_t keyless_line, std::uint32_t keyed_line) {
        source_->report("E5108", where,
                        fmt::format("{} was chosen for the partition on line {}, which gives no key, and line {} gives "
                                    "it to another.",
                                    key, keyless_line, keyed_line),
                        "Write a key for each of the two. One that is in use should keep the key that it has.");
    }

    std::size_t add_partition(Partition added) {
        by_key_[added.pkey] = partitions_.size();
        if (!added.name.empty()) by_name_.try_emplace(added.name, partitions_.size());
        partitions_.push_back(std::move(added));
        return partitions_.size() - 1;
    }

    void read_members(std::string_view items) {
        for (auto item = take_item(items); item && !source_->is_hopeless();) {
            if (equal_ignoring_case(item->word, "mgid")) {
                item = read_group(item->value, items);
            } else {
                read_member(*item);
                item = take_item(items);
            }
        }
    }

    // A keyword may be shortened only to five letters or more. OpenSM takes "A" for ALL, so a stray host name could
    // admit every port.
    static std::optional<std::size_t> find_kind(std::string_view word) { return find_shortened(word, kind_names, 5); }
    static bool begins_with_digit(std::string_view word) { return !word.empty() && word[0] >= '0' && word[0] <= '9'; }

    void read_member(const Item& item) {
        Member member{.membership = item.has_value ? read_membership(item.value) : open_->membership,
                      .at_index_zero = open_->at_index_zero,
                      .line = line_};
        if (begins_with_digit(item.word)) {
            member.guid = Guid{source_->number(item.word, "a port GUID", 1, UINT64_MAX).value_or(0)};
        } else if (const auto kind = find_kind(item.word)) {
            if (*kind == 0) return;
            member.kind = static_cast<Member::Kind>(*kind);
        } else if (find_word(item.word, virtual_kind_names)) {
            member.kind = Member::Kind::virtual_ports;
        } else {
            // Never "did you mean ALL": that would admit every port where one was meant.
            source_->report(
                "E5112", item.word, fmt::format("{} is not a port GUID.", cited(item.word)),
                "Name a port by its GUID, as ibstat shows it. The keywords SELF, ALL, ALL_CAS, ALL_SWITCHES "
                "and ALL_ROUTERS admit every port of their kind.");
        }
        partition().members.push_back(member);
    }

    Membership read_membership(std::string_view word) {
        const auto found = find_shortened(word, membership_names);
        if (!found) source_->report_unknown(word, "a kind of membership", membership_names);
        return static_cast<Membership>(found.value_or(0));
    }

    // Returns the first item that is not one of the group's flags.
    std::optional<Item> read_group(std::string_view address, std::string_view& items) {
        GroupFlags flags = open_->flags;
        flags.group.traffic_class = 0;  // as in OpenSM, the only flag that a group does not inherit
        const auto group_flag_names = std::span(flag_names).first(static_cast<std::size_t>(Flag::ipoib));
        std::optional<Item> item;
        while ((item = take_item(items)) && !equal_ignoring_case(item->word, "mgid") && !find_kind(item->word) &&
               !find_word(item->word, virtual_kind_names) && !begins_with_digit(item->word)) {
            if (const auto flag = find_shortened(item->word, group_flag_names))
                read_group_flag(static_cast<Flag>(*flag), *item, flags);
            else
                source_->report_unknown(item->word, "a flag of a group", group_flag_names);
        }
        if (const auto mgid = parse_gid(address); mgid && mgid->is_multicast())
            add_group(*mgid, flags, address);
        else
            source_->report("E5113", address, fmt::format("{} is not a multicast GID.", cited(address)),
                            "Write it as in: mgid=ff12:401b::16");
        return item;
    }

    void read_group_flag(Flag flag, const Item& item, GroupFlags& flags) {
        PartitionGroup& group = flags.group;
        const auto number = [&](std::string_view what, std::uint64_t least, std::uint64_t most) {
            return source_->number(item.value, what, least, most).value_or(least);
        };
        switch (flag) {
            case Flag::mtu: group.mtu = read_mtu(*source_, item.value); break;
            case Flag::rate: group.rate_code = read_rate_code(*source_, item.value); break;
            case Flag::scope: flags.scopes |= 1U << number("a scope", 1, 15); break;
            case Flag::q_key: group.q_key = number("a Q_Key", 0, UINT32_MAX); break;
            case Flag::traffic_class: group.traffic_class = number("a traffic class", 0, 255); break;
            case Flag::sl: group.sl = Sl{number("an SL", 0, 15)}; break;
            default: group.flow_label = number("a flow label", 0, 0xFFFFF);
        }
    }

    void add_group(Gid mgid, GroupFlags flags, std::string_view where) {
        PartitionGroup& group = flags.group;
        group.line = line_;
        if (const std::uint64_t signature = mgid.prefix >> 32 & 0xFFFF; signature == 0x401B || signature == 0x601B) {
            if (!check_ip_group(Pkey{mgid.prefix >> 16}, group, where)) return;
            mgid.prefix = (mgid.prefix & ~std::uint64_t{0xFFFF'0000}) | std::uint64_t{partition().pkey.full().value()}
                                                                            << 16;
            if (group.q_key == 0) group.q_key = ipoib_q_key;
        }
        constexpr unsigned link_local = 1U << 2;
        for (std::uint64_t scope = 1; scope < 16; ++scope) {
            if (((flags.scopes == 0 ? link_local : flags.scopes) >> scope & 1) == 0) continue;
            group.mgid = {(mgid.prefix & ~(std::uint64_t{0xF} << 48)) | scope << 48, mgid.guid};
            const auto [first, is_new] = groups_.try_emplace(group.mgid, open_->partition, group);
            const auto& [owner, earlier] = first->second;
            if (groups_.size() > most_groups)
                source_->report("E5114", where, "there are more groups than multicast LIDs.", "Keep to 16,383.");
            else if (is_new)
                partition().groups.push_back(group);
            else if (owner != open_->partition || settings_of(earlier) != settings_of(group))
                source_->report("W5115", where,
                                fmt::format("line {} defines group {} otherwise.", earlier.line, group.mgid),
                                "The first definition counts. Remove one of them.");
        }
    }

    // Checks an IPoIB group against its partition, and returns whether to create it.
    bool check_ip_group(Pkey embedded, const PartitionGroup& group, std::string_view where) {
        const PartitionGroup& broadcast = open_->flags.group;
        if (embedded != Pkey{} && embedded.limited() != partition().pkey)
            source_->report("E5116", where,
                            fmt::format("this IP group holds P_Key {}, but is in {}.", embedded, partition().title()),
                            "Leave the third part of the GID 0, and it is filled in.");
        const bool fits = group.mtu == broadcast.mtu && group.rate_code == broadcast.rate_code;
        if (!fits)
            source_->report("W5117", where,
                            "an IP group must have the MTU and rate of its partition, so this one is not created.",
                            "Remove mtu and rate from this line.");
        return fits;
    }

    Partition& partition() { return partitions_[open_->partition]; }

    Source* source_;
    bool qos_;
    const Tenants* tenants_;  // null if none are known
    std::uint32_t line_ = 0;
    std::optional<Definition> open_;
    std::vector<Partition> partitions_;
    absl::flat_hash_map<Pkey, std::size_t> by_key_;
    absl::flat_hash_map<std::string, std::size_t> by_name_;
    absl::flat_hash_map<Gid, std::pair<std::size_t, PartitionGroup>> groups_;  // with the partition of each
    ChosenKeys chosen_;
    absl::flat_hash_map<std::string, Pkey> earlier_keys_;
    absl::flat_hash_set<Pkey> reserved_;  // keys that must not be chosen for a new partition
    absl::flat_hash_set<Pkey> in_use_;    // chosen keys that the earlier policy was using
    std::size_t unnamed_ = 0;
    unsigned next_key_ = 1;
};

}  // namespace

PartitionPolicy read_partitions(Source& source, bool qos, ChosenKeys chosen, const PartitionPolicy* earlier,
                                const Tenants* tenants) {
    return PartitionReader(source, qos, std::move(chosen), earlier, tenants).read();
}

PartitionPolicy read_partitions(Source& source, bool qos, const PartitionPolicy* earlier, const Tenants* tenants) {
    return read_partitions(source, qos, earlier != nullptr ? split_policy_text(earlier->text()).chosen : ChosenKeys{},
                           earlier, tenants);
}

}  // namespace weft
