#include "config/portable_policy.hpp"

#include <set>

#include "config/files/source.hpp"
#include "config/files/spelling.hpp"
#include "config/loading.hpp"
#include "config/partitions/chosen_keys.hpp"

namespace weft {
namespace {

constexpr const char* partitions_option = "partition_config_file";
// No option has this key. It keeps a peer from taking it for a choice that congestion control is off.
constexpr const char* bad_congestion_mark = "cc_*";

// A new option is the fabric's unless it is listed here, or its topic is.
bool is_the_fabrics(const Option& option) {
    constexpr std::array<std::string_view, 6> own_topics{"The process",    "Logs and dumps", "Sweeps and packets",
                                                         "Other managers", "The API",        "Counters"};
    // The two dumps of the file engine can be gigabytes long.
    constexpr std::array<std::string_view, 6> own_keys{"reassign_lids", "honor_guid2lid_file", "sa_db_file",
                                                       "sa_db_dump",    "lfts_file",           "lid_matrix_dump_file"};
    if (option.key == "sm_key" || option.key == "node_name_map_name") return true;
    return !option.key.empty() && (option.effect == Effect::live || option.effect == Effect::at_start) &&
           std::ranges::count(own_topics, option.topic) == 0 && std::ranges::count(own_keys, option.key) == 0;
}

bool names_a_file(const Option& option) { return option.argument == "FILE" || option.key == "node_name_map_name"; }

std::string statements_of(const std::string& text) {
    Diagnostics ignored;
    const Source source("", text, ignored);
    std::string plain;
    for (const Line& line : source.statements()) plain += fmt::format("{}\n", fmt::join(words(line.text), " "));
    return plain;
}

void add_differences(const PortablePolicy::Texts& one, const PortablePolicy::Texts& other, bool are_files,
                     std::set<std::string>& keys) {
    for (const auto& [key, text] : one) {
        const auto found = other.find(key);
        if (found == other.end() ||
            (found->second != text && (!are_files || statements_of(found->second) != statements_of(text))))
            keys.insert(key);
    }
}

}  // namespace

PortablePolicy portable_policy_of(const Config& config) {
    Loaded loaded{.config = config}, defaults;
    const std::vector<Option> table = option_table(loaded), default_table = option_table(defaults);
    PortablePolicy policy;
    for (std::size_t row = 0; row < table.size(); ++row) {
        const Option& option = table[row];
        if (!is_the_fabrics(option)) continue;
        const std::string text = option.value.get();
        if (!names_a_file(option)) {
            if (text != default_table[row].value.get())
                (option.value.secret ? policy.secrets : policy.settings)[option.key] = text;
        } else if (option.key == partitions_option ? config.partitions != nullptr : config.files.texts.contains(text)) {
            policy.paths[option.key] = text;
            policy.files[option.key] = option.key == partitions_option
                                           ? std::string(split_policy_text(config.partitions->text()).file)
                                           : *config.files.texts.at(text);
        }
    }
    if (config.congestion.has_bad_value) policy.settings[bad_congestion_mark] = "bad";
    if (const auto& partitions = config.partitions ? config.partitions : config.last_partitions)
        policy.partitions = partitions->text();
    return policy;
}

std::vector<std::string> differences(const PortablePolicy& one, const PortablePolicy& other) {
    std::set<std::string> keys;
    for (const auto part : {&PortablePolicy::settings, &PortablePolicy::secrets, &PortablePolicy::files}) {
        add_differences(one.*part, other.*part, part == &PortablePolicy::files, keys);
        add_differences(other.*part, one.*part, part == &PortablePolicy::files, keys);
    }
    return {keys.begin(), keys.end()};
}

Result<Config> with_policy(const Config& own, const PortablePolicy& policy) {
    const ReadFile read = [&](const std::string& path, std::size_t) -> Result<std::optional<std::string>> {
        for (const auto& [key, text] : policy.files)
            if (policy.paths.contains(key) && policy.paths.at(key) == path) return std::optional(text);
        const bool is_applied = path == applied_partitions_path(own) && !policy.partitions.empty();
        return is_applied ? std::optional(policy.partitions) : std::nullopt;
    };
    Loading load(nullptr, {}, read);
    Loaded running{.config = own};
    const std::vector<Option> own_table = option_table(running);
    for (std::size_t row = 0; row < load.table.size(); ++row) {
        const Option& option = load.table[row];
        if (option.key.empty()) continue;
        const auto& texts = names_a_file(option)  ? policy.paths
                            : option.value.secret ? policy.secrets
                                                  : policy.settings;
        load.places[option.key] = {};
        if (!is_the_fabrics(option) || option.effect == Effect::at_start)
            option.value.set(own_table[row].value.get());
        else if (!texts.contains(option.key) && names_a_file(option))
            option.value.set(value::none);
        else if (texts.contains(option.key) && !option.value.set(texts.at(option.key)))
            load.add({"E5061", fmt::format("{} has a value that this release does not know.", option.key)});
    }
    Config& config = load.config;
    config.cache_folder = own.cache_folder;
    config.once = own.once;
    config.congestion.has_bad_value = policy.settings.contains(bad_congestion_mark);
    config.files.tables = config.files.hops = config.files.registrations = "";
    load.add(settle_options(config, load.table, load.places));
    read_routing_files(load);
    read_policy_files(load);
    if (load.is_fatal())
        return *std::ranges::find_if(load.found, [](const Diagnostic& one) { return !one.code.is_warning(); });
    config.files.tables = own.files.tables;
    config.files.hops = own.files.hops;
    config.routing.stored_tables = own.routing.stored_tables;
    config.routing.stored_hops = own.routing.stored_hops;
    return std::move(config);
}

}  // namespace weft
