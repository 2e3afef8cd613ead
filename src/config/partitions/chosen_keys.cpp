#include "config/partitions/chosen_keys.hpp"

#include <algorithm>
#include <set>

#include "config/files/source.hpp"

namespace weft {
namespace {

constexpr std::string_view opening = "# The P_Keys that Weft chose:\n";
constexpr std::string_view closing = "# The file as it was read:\n";
constexpr std::string_view reserved_mark = "# reserved ";

// The ports that hold each P_Key, ignoring the membership bit.
using Holders = std::map<Pkey, std::set<Guid>>;

void add_holder(Holders& holders, Guid port, std::span<const Pkey> keys) {
    for (const Pkey key : keys)
        if (key.is_valid()) holders[key.limited()].insert(port);
}

std::set<Pkey> keys_in(const ChosenKeys& chosen) {
    std::set<Pkey> keys;
    for (const auto& [name, key] : chosen) keys.insert(key);
    return keys;
}

}  // namespace

std::string name_for_unnamed(std::size_t ordinal) { return fmt::format("#{}", ordinal); }

PolicyText split_policy_text(std::string_view text) {
    const std::size_t end = text.starts_with(opening) ? text.find(closing) : std::string_view::npos;
    if (end == std::string_view::npos) return {.file = text};
    PolicyText parts{.file = text.substr(end + closing.size())};
    for (Line line : lines(text.substr(0, end))) {
        if (line.text.starts_with(reserved_mark)) line.text.remove_prefix(reserved_mark.size());
        const auto [name, rest, has_key] = divide(line.text, "=");
        if (const Pkey key = Pkey{parse_number(divide(rest, ":").before).value_or(0)}.limited(); key.is_valid())
            parts.chosen.emplace(name, key);
    }
    return parts;
}

std::string join_policy_text(const ChosenKeys& chosen, std::span<const Partition> partitions, std::string_view file) {
    if (chosen.empty()) return std::string(file);
    absl::flat_hash_map<Pkey, bool> has_name;
    for (const Partition& partition : partitions) has_name[partition.pkey] = !partition.name.empty();
    std::string text(opening);
    for (const auto& [name, key] : chosen)
        text += fmt::format("{}{}={} : ;\n", has_name[key] ? "" : reserved_mark, name, key);
    return fmt::format("{}{}{}", text, closing, file);
}

PartitionPolicy read_policy_text(const std::string& path, std::string_view text, Diagnostics& found) {
    PolicyText parts = split_policy_text(text);
    Source source(path, parts.file, found);
    return read_partitions(source, true, std::move(parts.chosen), nullptr);
}

std::string advice_to_write(const ChosenKeys& keys) {
    constexpr std::size_t most_named = 20;
    std::vector<std::string> named;
    for (const auto& [name, key] : keys)
        if (named.size() < most_named) named.push_back(fmt::format("{}={}", abridged(name, 40), key));
    return fmt::format("Write the keys into the file: {}{}.", fmt::join(named, ", "),
                       named.size() < keys.size() ? fmt::format(" and {} more", keys.size() - named.size()) : "");
}

std::optional<Diagnostic> find_unshared_keys(const PartitionPolicy& policy, const std::string& path) {
    auto [kept, file] = split_policy_text(policy.text());
    if (kept.empty()) return std::nullopt;
    Diagnostics ignored;
    Source source(path, file, ignored);
    ChosenKeys fresh = split_policy_text(read_partitions(source, true).text()).chosen;
    std::erase_if(kept, [&](const auto& entry) {
        return policy.find(entry.second) == nullptr || fresh[entry.first] == entry.second;
    });
    if (kept.empty()) return std::nullopt;
    return Diagnostic{"W5118",
                      "partitions that give no P_Key keep those chosen for them, but OpenSM, or a manager with "
                      "another cache folder, would now choose others.",
                      advice_to_write(kept),
                      {.file = path}};
}

ChosenKeys recognise_keys(const PartitionPolicy& policy, std::span<const HeldKeys> ports) {
    const ChosenKeys own = split_policy_text(policy.text()).chosen;
    const std::set<Pkey> own_keys = keys_in(own);
    Holders members, holders;
    for (const auto& [port, table] : ports) {
        add_holder(members, port.guid, policy.entitlement(port, false).keys);
        add_holder(holders, port.guid, table);
    }
    const auto is_foreign = [&](const auto& entry) {
        return policy.find(entry.first) == nullptr && !own_keys.contains(entry.first);
    };
    if (std::ranges::none_of(holders, is_foreign)) return {};

    // Find the partitions whose members do not hold their key (`seekers`). Leave in `holders` only keys that could be
    // theirs: not those that the file gives, those of removed partitions, or those that already match.
    std::vector<std::pair<std::string, Pkey>> seekers;
    for (const auto& [name, key] : own) {
        if (policy.find(key) == nullptr || members[key] == holders[key])
            holders.erase(key);
        else if (!members[key].empty())
            seekers.emplace_back(name, key);
    }
    for (const Partition& partition : policy.partitions())
        if (!partition.key_was_chosen) holders.erase(partition.pkey);

    // Partitions with the same members cannot be told apart, so match them in key order, which is how managers hand
    // keys out.
    std::ranges::sort(seekers, {}, [](const auto& seeker) { return seeker.second; });
    ChosenKeys found;
    for (const auto& [name, key] : seekers) {
        const auto match = std::ranges::find(holders, members[key], &Holders::value_type::second);
        if (match == holders.end()) continue;
        found[name] = match->first;
        holders.erase(match);
    }
    return found;
}

Config with_chosen_keys(Config config, const ChosenKeys& keys, const Tenants& tenants) {
    const PartitionPolicy& policy = *config.partitions;
    auto [chosen, file] = split_policy_text(policy.text());
    const std::set<Pkey> taken = keys_in(keys);
    std::erase_if(chosen, [&](const auto& entry) { return taken.contains(entry.second); });
    for (const auto& [name, key] : keys)
        if (const Partition* holder = policy.find(key); holder == nullptr || holder->key_was_chosen) chosen[name] = key;
    Diagnostics ignored;
    Source source(config.files.partitions, file, ignored);
    auto rekeyed = std::make_shared<const PartitionPolicy>(
        read_partitions(source, config.routing.qos, std::move(chosen), nullptr, &tenants));
    if (!source.has_errors()) config.partitions = std::move(rekeyed);
    return config;
}

}  // namespace weft
