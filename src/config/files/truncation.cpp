#include "config/files/truncation.hpp"

#include <set>

#include "config/options/settings.hpp"
#include "config/partitions/chosen_keys.hpp"

namespace weft {
namespace {

bool is_beginning(std::string_view part, std::string_view whole) {
    return part.size() < whole.size() && whole.starts_with(part);
}

// A P_Key that the port has under `after` but not under `before`, if there is one.
std::optional<Pkey> gain_of(const PortIdentity& port, const PartitionPolicy& before, const PartitionPolicy& after) {
    const std::vector<Pkey> held = before.entitlement(port, false).keys;
    const std::set<Pkey> had(held.begin(), held.end());
    for (const Pkey key : after.entitlement(port, false).keys)
        if (!had.contains(key) && !had.contains(key.full())) return key;
    return std::nullopt;
}

// "port 0x12 would gain rights in storage (0x0010)", if any port would.
std::optional<std::string> first_gain(const PartitionPolicy& before, const PartitionPolicy& after) {
    std::set<Guid> guids{Guid{}};  // 0 stands for the ports that no entry names
    for (const PartitionPolicy* policy : {&before, &after})
        for (const Partition& partition : policy->partitions())
            for (const Member& member : partition.members) guids.insert(member.guid);
    for (const Guid guid : guids)
        for (const NodeType type : {NodeType::adapter, NodeType::switch_node, NodeType::router})
            for (const bool is_manager : {false, true})
                if (const auto key = gain_of({guid, type, is_manager}, before, after))
                    return fmt::format("{} would gain rights in {}", guid ? "port " + to_string(guid) : "ports",
                                       after.find(*key)->title());
    return std::nullopt;
}

// An options file parsed by itself, without flags and ignoring its mistakes.
struct OptionsText {
    Loaded loaded;
    std::vector<Option> table = option_table(loaded);
    std::set<std::string> given;

    explicit OptionsText(std::string_view text) {
        Diagnostics ignored;
        Source source("", text, ignored);
        for (const Setting& setting : read_options_file(source, table).settings)
            if (apply(setting)) given.insert(setting.option->key);
    }
    OptionsText(const OptionsText&) = delete;
    OptionsText& operator=(const OptionsText&) = delete;
};

std::vector<std::string> security_differences(const OptionsText& one, const OptionsText& other) {
    const bool both_keyed = one.loaded.config.m_key != 0 && other.loaded.config.m_key != 0;
    std::vector<std::string> keys;
    for (std::size_t row = 0; row < one.table.size(); ++row) {
        const Option& option = one.table[row];
        if (is_security_setting(option.key) && (both_keyed || !option.key.starts_with("m_key_")) &&
            option.value.get() != other.table[row].value.get())
            keys.push_back(option.key);
    }
    return keys;
}

}  // namespace

std::optional<Diagnostic> find_cut_partitions(const PartitionPolicy& earlier, const PartitionPolicy& policy,
                                              const std::string& path) {
    if (!is_beginning(trimmed(split_policy_text(policy.text()).file), trimmed(split_policy_text(earlier.text()).file)))
        return std::nullopt;
    const auto gain = first_gain(earlier, policy);
    if (!gain) return std::nullopt;
    return Diagnostic{"E5140",
                      fmt::format("is only the beginning of the file last applied, and without the rest {}.", *gain),
                      "If it was cut short, restore it. If you removed the rest, end the file with a line: # end",
                      {.file = path}};
}

std::optional<Diagnostic> find_other_partitions(const PartitionPolicy& earlier, const PartitionPolicy& policy,
                                                const std::string& earlier_path, const std::string& path) {
    const auto gain =
        earlier_path.empty() || earlier_path == printable(path) ? std::nullopt : first_gain(earlier, policy);
    if (!gain) return std::nullopt;
    return Diagnostic{"E5147",
                      fmt::format("is not the file last applied, which was {}, and under it {}.", earlier_path, *gain),
                      "Name the right one of the two with -P.",
                      {.file = path}};
}

std::vector<std::string> differing_security_settings(std::string_view options, std::string_view other) {
    return security_differences(OptionsText(options), OptionsText(other));
}

std::vector<std::string> security_settings_cut_off(std::string_view earlier, std::string_view options) {
    const bool is_cut = trimmed(options).empty() || is_beginning(options, earlier);
    if (!is_cut && (options.ends_with('\n') || options.ends_with('\r') || options.ends_with("# end"))) return {};
    const OptionsText now(options);
    std::vector<std::string> keys = security_differences(OptionsText(earlier), now);
    if (!is_cut) std::erase_if(keys, [&](const std::string& key) { return now.given.contains(key); });
    return keys;
}

}  // namespace weft
