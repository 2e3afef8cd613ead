#include "config/load.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/files.hpp"
#include "config/loading.hpp"
#include "config/options/congestion_values.hpp"
#include "config/options/settings.hpp"

namespace weft {
namespace {

// Whether a bad value for this setting must stop the load. No default is safe for settings that protect partitions,
// secret keys or the API, or that say which subnet this is.
bool needs_its_value(const Setting& setting) {
    const std::string& key = setting.option->key;
    if (is_security_setting(key) || key == "guid" || key == "subnet_prefix" || key.starts_with("api_")) return true;
    if (!setting.place.file.empty()) return false;
    // On the command line, also stop where OpenSM does, and where the value looks like the next flag because the
    // argument was left out.
    return key == "lmc" || key == "sm_priority" || key == "sm_sl" || setting.option->argument == "FILE" ||
           (setting.text.starts_with('-') && !parse_c_number(setting.text.substr(1)));
}

// A number out of range, or an empty value, only gets a warning: some builds of OpenSM accept or correct those, so
// working files have them.
bool is_number_or_nothing(std::string_view text) {
    return text.empty() || parse_c_number(text.substr(text.starts_with('-') ? 1 : 0));
}

void keep_running_value(Loading& load, const Option& option) {
    if (load.running == nullptr || option.key.empty()) return;
    Loaded before{.config = *load.running};
    const std::vector<Option> old_table = option_table(before);
    option.value.set(std::ranges::find(old_table, option.key, &Option::key)->value.get());
}

void take(Loading& load, Setting setting) {
    const Option& option = *setting.option;
    // The flags' list takes the place of the file's.
    if (option.adds_up && load.places.contains(option.key) && load.places[option.key].file == setting.place.file &&
        option.value.get() != value::none)
        setting.text = fmt::format("{},{}", option.value.get(), setting.text);
    const auto applied = apply(setting);
    if (applied) {
        load.places[option.key.empty() ? option.flag_names() : option.key] = setting.place;
    } else if (load.strict || needs_its_value(setting)) {
        load.add(applied.error());
    } else if (option.topic == congestion_topic) {
        // These settings work only as a whole: a default in the place of one could throttle every host.
        load.has_bad_congestion_setting = true;
        load.config.congestion.has_bad_value |= option.key == "congestion_control";
        load.add_tolerable(applied.error(), "Weft leaves congestion control alone");
    } else if (is_number_or_nothing(setting.text)) {
        keep_running_value(load, option);
        const std::string kept = option.value.secret ? "" : fmt::format(" It stays {}.", cited(option.value.get()));
        load.add({"W5051", applied.error().cause + kept, applied.error().remedy, applied.error().place});
    } else {
        load.add_tolerable(applied.error(), "Weft does without this setting");
    }
}

void take_options(Loading& load) {
    constexpr std::size_t most_tolerated = 100, most_found = 400;
    Source source(load.config.files.options, load.config.files.options_text, load.found);
    const OptionsFile file = read_options_file(source, load.table);
    for (const Diagnostic& error :
         std::span(file.tolerable_errors).first(std::min(file.tolerable_errors.size(), most_tolerated)))
        load.add_tolerable(error, "this line has no effect");
    for (const Setting& setting : file.settings) {
        if (load.found.size() > most_found)
            return load.add({"E5052",
                             "has too many mistakes to read on.",
                             "Check that this is an options file.",
                             {.file = source.name()}});
        take(load, setting);
    }
}

void keep_what_needs_a_restart(Loading& load) {
    Loaded before{.config = *load.running};
    const std::vector<Option> old_table = option_table(before);
    std::vector<std::string_view> kept;
    for (std::size_t row = 0; row < load.table.size(); ++row) {
        const Option& option = load.table[row];
        if (option.effect != Effect::at_start || option.key.empty() || option.value.get() == old_table[row].value.get())
            continue;
        option.value.set(old_table[row].value.get());
        kept.push_back(option.key);
    }
    if (!kept.empty())
        load.add({needs_a_restart, fmt::format("only a restart can change {}.", fmt::join(kept, ", ")),
                  "Until then the old values hold."});
}

void settle(Loading& load) {
    const Place place = load.places.contains("routing_engine") ? load.places["routing_engine"] : Place{};
    for (const Diagnostic& found : resolve_engines(load.config.routing, place, load.strict))
        load.add_tolerable(found, "the next in the list is tried, or else auto");
    if (CongestionOptions& congestion = load.config.congestion; load.has_bad_congestion_setting)
        congestion = {.has_bad_value = congestion.has_bad_value || congestion.enabled};
    load.add(settle_options(load.config, load.table, load.places));
}

Result<Loaded, Diagnostics> finish(Loading& load) {
    if (load.is_fatal()) return std::move(load.found);
    load.loaded.warnings = std::move(load.found);
    return std::move(load.loaded);
}

Result<Loaded, Diagnostics> load_for_daemon(const Config* running, const Arguments& arguments,
                                            const Environment& environment, const ReadFile& read,
                                            const Tenants* tenants) {
    Loading load(running, environment, read);
    load.tenants = tenants;
    for (const auto& [name, text] : environment) {
        if (name == "OSM_CACHE_DIR" && !text.empty()) load.config.cache_folder = text;
        if (name == "OSM_TMP_DIR" && !text.empty()) load.config.dump_folder = text;
    }
    const std::vector<Setting> flags = read_command_line(arguments, load.table, load.found);
    // Apply -F first, since it names the options file, and with it the flags that need no file. Apply the others after
    // that file, so that they win over it.
    const auto is_early = [](const Setting& flag) {
        return flag.option->letter == 'F' || flag.option->letter == 'h' || flag.option->flag_names() == "--version";
    };
    for (const Setting& flag : flags)
        if (is_early(flag)) take(load, flag);
    if (load.loaded.request != Request::run) return finish(load);
    if (read_options(load)) take_options(load);
    for (const Setting& flag : flags)
        if (!is_early(flag)) take(load, flag);

    if (running != nullptr) keep_what_needs_a_restart(load);
    settle(load);
    if (!load.loaded.create_config_path.empty()) {
        load.loaded.request = Request::create_config;
    } else {
        read_routing_files(load);
        read_policy_files(load);
        if (!load.is_fatal()) refuse_cut_options(load);
    }
    return finish(load);
}

}  // namespace

void Loading::add_tolerable(Diagnostic diagnostic, std::string_view instead) {
    // Identify the error by its line's text and not its number, which an edit above it would change.
    std::string identity = fmt::format("{}\n{}\n{}", diagnostic.place.file, diagnostic.place.text, diagnostic.cause);
    const bool is_old = running == nullptr || std::ranges::count(running->files.tolerated_errors, identity) > 0;
    if (!diagnostic.code.is_warning() && is_old && !strict) {
        diagnostic.remedy += fmt::format(" Until then, {}.", instead);
        config.files.tolerated_errors.push_back(std::move(identity));
    }
    add(std::move(diagnostic));
}

std::string applied_partitions_path(const Config& config) { return config.cache_folder + "/partitions.applied"; }

std::string applied_options_path(const Config& config) { return config.cache_folder + "/options.applied"; }

std::string applied_options_text(const Config& config) {
    return fmt::format("# {} {}\n{}", config.port_guid, config.partitions ? printable(config.files.partitions) : "",
                       config.files.options_text);
}

Environment process_environment() {
    Environment environment;
    for (const char* name : {"OSM_CACHE_DIR", "OSM_TMP_DIR", "WEFT_CONFIG_PATH"})
        if (const char* text = std::getenv(name)) environment[name] = text;
    return environment;
}

Result<std::optional<std::string>> read_if_present(const std::string& path, std::size_t limit_bytes) {
    // Only a name that certainly does not exist is absent. A dangling link, or a folder that cannot be searched, gives
    // an error.
    std::error_code ignored;
    if (std::filesystem::symlink_status(path, ignored).type() == std::filesystem::file_type::not_found)
        return std::optional<std::string>();
    auto text = read_text_file(path, limit_bytes);
    if (!text) return text.error();
    return std::optional(*std::move(text));
}

Result<Loaded, Diagnostics> load_config(const Arguments& arguments, const Environment& environment,
                                        const ReadFile& read, const Tenants* tenants) {
    return load_for_daemon(nullptr, arguments, environment, read, tenants);
}

Result<Loaded, Diagnostics> reload_config(const Config& running, const Arguments& arguments,
                                          const Environment& environment, const ReadFile& read,
                                          const Tenants* tenants) {
    return load_for_daemon(&running, arguments, environment, read, tenants);
}

Result<Loaded, Diagnostics> load_routing_options(const Arguments& arguments, const ReadFile& read) {
    Loading load(nullptr, {}, read);
    load.strict = true;
    std::erase_if(load.table, [](const Option& option) { return option.topic != routing_topic; });
    for (const Setting& flag : read_command_line(arguments, load.table, load.found)) take(load, flag);
    settle(load);
    read_routing_files(load);
    return finish(load);
}

}  // namespace weft
