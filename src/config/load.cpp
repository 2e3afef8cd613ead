#include "config/load.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <filesystem>

#include "base/files.hpp"
#include "config/lane_settings.hpp"
#include "config/lists.hpp"
#include "config/partitions.hpp"
#include "config/qos_policy.hpp"
#include "config/settings.hpp"
#include "dumps/readers.hpp"
#include "routing/engines.hpp"
#include "routing/torus/layout.hpp"

namespace weft {
namespace {

constexpr std::size_t options_limit = 1 << 20;

// The engines of NVIDIA's manager, and the static routing that each builds on.
constexpr std::array<std::pair<std::string_view, std::string_view>, 9> foreign_engines{{
    {"ar_updn", "updn"},
    {"ar_ftree", "ftree"},
    {"ar_minhop", "minhop"},
    {"ar_dor", "dor"},
    {"ar_torus", "torus-2QoS"},
    {"pqft", "ftree"},
    {"dfp", "auto"},
    {"dfp2", "auto"},
    {"kdor-hc", "auto"},
}};

// What it means that a file does not exist.
enum class IfAbsent { fine, warn, refuse };

class Loader {
public:
    Loader(const ReadFile& read, const Config* running) : read_(&read), running_(running) {}
    Loader(const Loader&) = delete;
    Loader& operator=(const Loader&) = delete;

    Result<Loaded, Diagnostics> load(const Arguments& arguments, const Environment& environment) && {
        take_environment(environment);
        const std::vector<Setting> flags = read_command_line(arguments, table_, found_);
        // The flags say which file to read, and then win over it.
        const auto is_early = [](const Setting& flag) { return flag.option->letter == 'F' || is_request(flag); };
        for (const Setting& flag : flags)
            if (is_early(flag)) take(flag);
        if (loaded_.request != Request::run) return std::move(*this).finish();
        read_options();
        for (const Setting& flag : flags)
            if (!is_early(flag)) take(flag);

        if (running_ != nullptr) keep_what_needs_a_restart();
        settle();
        if (!loaded_.create_config_path.empty()) {
            loaded_.request = Request::create_config;
        } else {
            read_routing_files();
            read_policy_files();
        }
        return std::move(*this).finish();
    }

    Result<Loaded, Diagnostics> load_routing(const Arguments& arguments) && {
        std::erase_if(table_, [](const Option& option) { return option.topic != routing_topic; });
        for (const Setting& flag : read_command_line(arguments, table_, found_)) take(flag);
        settle();
        read_routing_files();
        return std::move(*this).finish();
    }

private:
    static bool is_request(const Setting& flag) {
        return flag.option->letter == 'h' || flag.option->flag_names() == "--version";
    }

    void take_environment(const Environment& environment) {
        for (const auto& [name, text] : environment) {
            if (name == "OSM_CACHE_DIR" && !text.empty()) config_.cache_folder = text;
            if (name == "OSM_TMP_DIR" && !text.empty()) config_.dump_folder = text;
        }
    }

    void take(const Setting& setting) {
        if (const auto applied = apply(setting); !applied) found_.push_back(applied.error());
        places_[setting.option->key.empty() ? setting.option->flag_names() : setting.option->key] = setting.place;
    }

    void read_options() {
        const bool named = places_.contains("-F, --config");
        parse(config_.files.options, named ? IfAbsent::refuse : IfAbsent::fine, options_limit, [&](Source& source) {
            if (trimmed(source.text()).empty() && source.name() != "/dev/null")
                source.report({"W5039",
                               "is empty, so every setting has its default.",
                               "If it was meant to name partitions or keys, restore it and restart.",
                               {.file = source.name()}});
            for (const Setting& setting : read_options_file(source, table_))
                if (const auto applied = apply(setting))
                    places_[setting.option->key] = setting.place;
                else
                    source.report(applied.error());
        });
    }

    void keep_what_needs_a_restart() {
        Loaded before{.config = *running_};
        const std::vector<Option> old_table = option_table(before);
        std::vector<std::string_view> kept;
        for (std::size_t row = 0; row < table_.size(); ++row) {
            const Option& option = table_[row];
            if (option.effect != Effect::at_start || option.value.get() == old_table[row].value.get()) continue;
            option.value.set(old_table[row].value.get());
            kept.push_back(option.key);
        }
        if (!kept.empty())
            found_.push_back({"W5030", fmt::format("only a restart can change {}.", fmt::join(kept, ", ")),
                              "Until then the old values hold."});
    }

    // What follows from the settings taken together.
    void settle() {
        config_.verbosity = std::bit_width(config_.log_flags >> 2U & 0x0FU);
        config_.max_operational_vls = std::min<std::uint8_t>(config_.max_operational_vls, 5);
        if (config_.never_enforce) config_.enforcement = Enforcement::off;
        for (std::string& name : config_.routing.engines) resolve_engine(name);
        settle_lease();
        report_absent_features();
    }

    // A port drops its protection when a lease runs out, and it is sweeps that renew leases.
    void settle_lease() {
        const std::chrono::seconds lease(config_.m_key_lease_seconds);
        if (config_.m_key == 0 || lease == 0s || (config_.sweep_interval > 0s && config_.sweep_interval < lease))
            return;
        config_.sweep_interval = std::max(lease / 2, 1s);
        found_.push_back({"W5038",
                          fmt::format("sweeps must come within the M_Key lease, so they come every {} s.",
                                      config_.sweep_interval.count()),
                          "Raise m_key_lease_period, or lower sweep_interval.", places_["m_key_lease_period"]});
    }

    void resolve_engine(std::string& name) {
        const Place& place = places_["routing_engine"];
        for (const auto& [foreign, own] : foreign_engines) {
            if (!equal_ignoring_case(name, foreign)) continue;
            found_.push_back({"W5031",
                              fmt::format("only NVIDIA's manager has the engine {}; {} is used.", foreign, own),
                              "Routes are static: switches will not adapt them to load.", place});
            name = own;
            return;
        }
        if (const Engine* engine = find_engine(name)) {
            name = engine->name;
            return;
        }
        std::vector<std::string_view> names{"no_fallback"};
        for (const Engine& engine : engines()) names.push_back(engine.name);
        found_.push_back(
            {"E5032", fmt::format("{} is not a routing engine.", cited(name)), suggestion(name, names), place});
    }

    void report_absent_features() {
        Loaded defaults;
        const std::vector<Option> default_table = option_table(defaults);
        std::vector<std::string> names;
        for (const Option& option : table_) {
            const bool needs_qos = option.key.starts_with("qos_") && !config_.routing.qos;
            const auto is_same_row = [&](const Option& row) {
                return row.key == option.key && row.letter == option.letter;
            };
            const bool needs_tcp =
                option.key.starts_with("api_") && !option.key.starts_with("api_socket") && config_.api.listen.empty();
            if ((option.effect == Effect::absent || needs_qos || needs_tcp) &&
                !value::same(option.value.get(), std::ranges::find_if(default_table, is_same_row)->value.get()))
                names.push_back((option.key.empty() ? option.flag_names() : option.key) + (needs_qos ? " (needs -Q)"
                                                                                           : needs_tcp
                                                                                               ? " (needs --listen)"
                                                                                               : ""));
        }
        if (!names.empty())
            found_.push_back({"W5033", fmt::format("not in effect: {}.", fmt::join(names, ", ")),
                              "docs/options.md says why. Remove them to end this warning."});
    }

    void read_routing_files() {
        RoutingOptions& routing = config_.routing;
        for (const auto& [list, columns] : {std::pair{&routing.roots, GuidColumns::none},
                                            {&routing.compute_nodes, GuidColumns::none},
                                            {&routing.io_nodes, GuidColumns::none},
                                            {&routing.routing_order, GuidColumns::none},
                                            {&routing.switch_ids, GuidColumns::id},
                                            {&routing.ignored_ports, GuidColumns::port},
                                            {&routing.hop_weights, GuidColumns::port_and_weight},
                                            {&routing.port_search_orders, GuidColumns::ports}})
            read_list(*list, columns);
        read_dump(config_.files.tables, read_tables, routing.stored_tables);
        read_dump(config_.files.hops, read_hop_matrix, routing.stored_hops);
        if (std::ranges::any_of(routing.engines, [](auto& name) { return equal_ignoring_case(name, "torus-2QoS"); }))
            read_dump(config_.files.torus, read_torus_layout, routing.torus, policy_file_limit);
    }

    template <class T>
    void read_dump(const std::string& path, Result<T> (*reader)(std::string_view, const std::string&),
                   std::shared_ptr<const T>& field, std::size_t limit = dump_file_limit) {
        const auto text = fetch(path, IfAbsent::warn, limit);
        if (!text) return;
        if (auto content = reader(*text, path))
            field = std::make_shared<T>(*std::move(content));
        else
            found_.push_back(content.error());
    }

    // These only tune a routing that is verified anyway, so a fabric is not left down for the lack of one.
    void read_list(GuidList& list, GuidColumns columns) {
        if (!parse(list.file, IfAbsent::warn, policy_file_limit,
                   [&](Source& source) { list.entries = read_guid_list(source, columns); }))
            list.file.clear();
    }

    void read_policy_files() {
        const bool qos = config_.routing.qos;
        parse(config_.files.partitions, unless_customary(config_.files.partitions, "partition_config_file"),
              policy_file_limit, [&](Source& source) {
                  const PartitionPolicy* earlier = running_ != nullptr ? running_->partitions.get() : nullptr;
                  config_.partitions = std::make_shared<PartitionPolicy>(read_partitions(source, qos, earlier));
              });
        if (running_ != nullptr && running_->partitions && config_.files.partitions != running_->files.partitions &&
            !config_.partitions)
            found_.push_back({"E5037", "without a partitions file, every port could reach every other.",
                              "If you mean that, say it in a file: Default=0x7fff, ipoib : ALL=full;",
                              places_["partition_config_file"]});
        if (qos)
            parse(config_.files.qos_policy, unless_customary(config_.files.qos_policy, "qos_policy_file"),
                  policy_file_limit, [&](Source& source) {
                      config_.qos_policy = std::make_shared<QosPolicy>(read_qos_policy(source, partitions_of(config_)));
                  });
        if (qos) std::ranges::copy(find_dead_levels(config_), std::back_inserter(found_));
        parse(config_.files.prefix_routes, unless_customary(config_.files.prefix_routes, "prefix_routes_file"),
              policy_file_limit, [&](Source& source) { config_.prefix_routes = read_prefix_routes(source); });
        // It is read at start-up only, and may be the very dump that the daemon keeps.
        if (running_ == nullptr)
            config_.registrations = fetch(config_.files.registrations, IfAbsent::warn, policy_file_limit).value_or("");
        parse(config_.files.node_names, IfAbsent::warn, policy_file_limit,
              [&](Source& source) { config_.node_names = read_node_names(source); });
    }

    // `opensm -c` names the policy files where its build would look for them, whether or not they exist. Any other
    // name, and any name on the command line, was typed by someone who expects a file there.
    IfAbsent unless_customary(const std::filesystem::path& path, const std::string& key) const {
        const auto place = places_.find(key);
        if (place == places_.end()) return IfAbsent::fine;
        const std::string folder = path.parent_path();
        const Config::Files defaults;
        const auto has_name = [&](const std::filesystem::path& usual) { return usual.filename() == path.filename(); };
        const bool customary =
            (folder == "/etc/opensm" || folder == "/etc/rdma" || folder == "/usr/local/etc/opensm") &&
            (has_name(defaults.partitions) || has_name(defaults.qos_policy) || has_name(defaults.prefix_routes));
        return customary && !place->second.file.empty() ? IfAbsent::fine : IfAbsent::refuse;
    }

    std::optional<std::string> fetch(const std::string& path, IfAbsent if_absent, std::size_t limit) {
        if (path.empty()) return std::nullopt;
        auto text = (*read_)(path, limit);
        const Place place{.file = path};
        if (!text) {
            found_.push_back(text.error());
            return std::nullopt;
        }
        if (*text && !trimmed(**text).empty()) {
            config_.files.read.push_back(path);
        } else if (running_ != nullptr && std::ranges::count(running_->files.read, path) > 0) {
            found_.push_back({"E5034", "was in use, and is now empty or gone.",
                              "Put it back. To do without it, restart the manager.", place});
            return std::nullopt;
        } else if (!*text && if_absent == IfAbsent::refuse) {
            found_.push_back(
                {"E5035", "does not exist.", "Check the name, or remove the option that gives it.", place});
        } else if (!*text && if_absent == IfAbsent::warn) {
            found_.push_back({"W5036", "does not exist, so Weft does without it.",
                              "Check the name, or remove the option that gives it.", place});
        }
        return *std::move(text);
    }

    bool parse(const std::string& path, IfAbsent if_absent, std::size_t limit,
               const std::function<void(Source&)>& reader) {
        const auto text = fetch(path, if_absent, limit);
        if (!text) return false;
        Source source(path, *text, found_);
        reader(source);
        return true;
    }

    Result<Loaded, Diagnostics> finish() && {
        if (!std::ranges::all_of(found_, &Code::is_warning, &Diagnostic::code)) return std::move(found_);
        loaded_.warnings = std::move(found_);
        return std::move(loaded_);
    }

    const ReadFile* read_;
    const Config* running_;
    Loaded loaded_;
    Config& config_ = loaded_.config;
    std::vector<Option> table_ = option_table(loaded_);
    std::map<std::string, Place> places_;  // where each option was last set
    Diagnostics found_;
};

}  // namespace

std::string applied_partitions_path(const Config& config) { return config.cache_folder + "/partitions.applied"; }

std::string applied_options_path(const Config& config) { return config.cache_folder + "/options.applied"; }

std::string applied_options_text(const Config& config) {
    return fmt::format("# {}\n{}", config.port_guid, config.files.options_text);
}

Environment process_environment() {
    Environment environment;
    for (const char* name : {"OSM_CACHE_DIR", "OSM_TMP_DIR"})
        if (const char* text = std::getenv(name)) environment[name] = text;
    return environment;
}

Result<std::optional<std::string>> read_if_present(const std::string& path, std::size_t limit_bytes) {
    // A link that leads nowhere is present, and so is whatever lies in a folder that cannot be searched.
    std::error_code ignored;
    if (std::filesystem::symlink_status(path, ignored).type() == std::filesystem::file_type::not_found)
        return std::optional<std::string>();
    auto text = read_text_file(path, limit_bytes);
    if (!text) return text.error();
    return std::optional(*std::move(text));
}

Result<Loaded, Diagnostics> load_config(const Arguments& arguments, const Environment& environment,
                                        const ReadFile& read) {
    return Loader(read, nullptr).load(arguments, environment);
}

Result<Loaded, Diagnostics> reload_config(const Config& running, const Arguments& arguments,
                                          const Environment& environment, const ReadFile& read) {
    return Loader(read, &running).load(arguments, environment);
}

Result<Loaded, Diagnostics> load_routing_options(const Arguments& arguments, const ReadFile& read) {
    return Loader(read, nullptr).load_routing(arguments);
}

}  // namespace weft
