#include "config/load.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/files.hpp"
#include "config/files/file_reader.hpp"
#include "config/options/settings.hpp"

namespace weft {
namespace {

enum class Purpose { daemon, offline_routing };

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

class Loader {
public:
    Loader(Purpose purpose, const Environment& environment, const ReadFile& read, const Config* running)
        : strict_(purpose == Purpose::offline_routing),
          running_(running),
          diagnostics_(running, strict_),
          files_(config_, running, places_, diagnostics_, environment, read) {
        for (const auto& [name, text] : environment) {
            if (name == "OSM_CACHE_DIR" && !text.empty()) config_.cache_folder = text;
            if (name == "OSM_TMP_DIR" && !text.empty()) config_.dump_folder = text;
        }
    }
    Loader(const Loader&) = delete;
    Loader& operator=(const Loader&) = delete;

    Result<Loaded, Diagnostics> load(const Arguments& arguments) && {
        const std::vector<Setting> flags = read_command_line(arguments, table_, diagnostics_.all());
        // Apply -F first, since it names the options file. Apply the other flags after that file, so that they win over
        // it.
        const auto is_early = [](const Setting& flag) { return flag.option->letter == 'F' || is_request(flag); };
        for (const Setting& flag : flags)
            if (is_early(flag)) take(flag);
        if (loaded_.request != Request::run) return std::move(*this).finish();
        if (files_.read_options()) take_options();
        for (const Setting& flag : flags)
            if (!is_early(flag)) take(flag);

        if (running_ != nullptr) keep_what_needs_a_restart();
        settle();
        if (!loaded_.create_config_path.empty()) {
            loaded_.request = Request::create_config;
        } else {
            files_.read_routing_files();
            files_.read_policy_files();
            if (!diagnostics_.is_fatal()) files_.refuse_cut_options();
        }
        return std::move(*this).finish();
    }

    Result<Loaded, Diagnostics> load_routing(const Arguments& arguments) && {
        std::erase_if(table_, [](const Option& option) { return option.topic != routing_topic; });
        for (const Setting& flag : read_command_line(arguments, table_, diagnostics_.all())) take(flag);
        settle();
        files_.read_routing_files();
        return std::move(*this).finish();
    }

private:
    static bool is_request(const Setting& flag) {
        return flag.option->letter == 'h' || flag.option->flag_names() == "--version";
    }

    void take(const Setting& setting) {
        const Option& option = *setting.option;
        const auto applied = apply(setting);
        if (applied) {
            places_[option.key.empty() ? option.flag_names() : option.key] = setting.place;
        } else if (strict_ || needs_its_value(setting)) {
            diagnostics_.add(applied.error());
        } else if (is_number_or_nothing(setting.text)) {
            keep_running_value(option);
            const std::string kept = option.value.secret ? "" : fmt::format(" It stays {}.", cited(option.value.get()));
            diagnostics_.add({"W5051", applied.error().cause + kept, applied.error().remedy, applied.error().place});
        } else {
            diagnostics_.add_tolerable(applied.error(), "Weft does without this setting");
        }
    }

    void keep_running_value(const Option& option) {
        if (running_ == nullptr || option.key.empty()) return;
        Loaded before{.config = *running_};
        const std::vector<Option> old_table = option_table(before);
        option.value.set(std::ranges::find(old_table, option.key, &Option::key)->value.get());
    }

    void take_options() {
        constexpr std::size_t most_tolerated = 100;
        Source source(config_.files.options, config_.files.options_text, diagnostics_.all());
        const OptionsFile file = read_options_file(source, table_);
        for (const Diagnostic& error :
             std::span(file.tolerable_errors).first(std::min(file.tolerable_errors.size(), most_tolerated)))
            diagnostics_.add_tolerable(error, "this line has no effect");
        for (const Setting& setting : file.settings) {
            if (diagnostics_.all().size() > 4 * most_messages)
                return diagnostics_.add({"E5052",
                                         "has too many mistakes to read on.",
                                         "Check that this is an options file.",
                                         {.file = source.name()}});
            take(setting);
        }
    }

    void keep_what_needs_a_restart() {
        Loaded before{.config = *running_};
        const std::vector<Option> old_table = option_table(before);
        std::vector<std::string_view> kept;
        for (std::size_t row = 0; row < table_.size(); ++row) {
            const Option& option = table_[row];
            if (option.effect != Effect::at_start || option.key.empty() ||
                option.value.get() == old_table[row].value.get())
                continue;
            option.value.set(old_table[row].value.get());
            kept.push_back(option.key);
        }
        if (!kept.empty())
            diagnostics_.add({needs_a_restart, fmt::format("only a restart can change {}.", fmt::join(kept, ", ")),
                              "Until then the old values hold."});
    }

    void settle() {
        const Place place = places_.contains("routing_engine") ? places_["routing_engine"] : Place{};
        for (const Diagnostic& found : resolve_engines(config_.routing, place, strict_))
            diagnostics_.add_tolerable(found, "the next in the list is tried, or else auto");
        diagnostics_.add(settle_options(config_, table_, places_));
    }

    Result<Loaded, Diagnostics> finish() && {
        if (diagnostics_.is_fatal()) return std::move(diagnostics_.all());
        loaded_.warnings = std::move(diagnostics_.all());
        config_.files.tolerated_errors = diagnostics_.tolerated();
        return std::move(loaded_);
    }

    bool strict_;
    const Config* running_;
    Loaded loaded_;
    Config& config_ = loaded_.config;
    std::vector<Option> table_ = option_table(loaded_);
    Places places_;
    LoadDiagnostics diagnostics_;
    FileReader files_;
};

}  // namespace

std::string applied_partitions_path(const Config& config) { return config.cache_folder + "/partitions.applied"; }

std::string applied_options_path(const Config& config) { return config.cache_folder + "/options.applied"; }

std::string applied_options_text(const Config& config) {
    return fmt::format("# {}\n{}", config.port_guid, config.files.options_text);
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
                                        const ReadFile& read) {
    return Loader(Purpose::daemon, environment, read, nullptr).load(arguments);
}

Result<Loaded, Diagnostics> reload_config(const Config& running, const Arguments& arguments,
                                          const Environment& environment, const ReadFile& read) {
    return Loader(Purpose::daemon, environment, read, &running).load(arguments);
}

Result<Loaded, Diagnostics> load_routing_options(const Arguments& arguments, const ReadFile& read) {
    return Loader(Purpose::offline_routing, {}, read, nullptr).load_routing(arguments);
}

}  // namespace weft
