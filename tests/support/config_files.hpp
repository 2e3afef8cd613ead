// Configurations made of files that exist only in a test.
#pragma once

#include <map>
#include <stdexcept>
#include <string>

#include "base/text.hpp"
#include "config/load.hpp"

namespace weft::test {

using Files = std::map<std::string, std::string>;

inline constexpr const char* options_path = "/etc/opensm/opensm.conf";
inline constexpr const char* partitions_path = "/etc/opensm/partitions.conf";
inline constexpr const char* qos_path = "/etc/opensm/qos-policy.conf";

inline ReadFile reader_of(const Files& files) {
    return [files](const std::string& path, std::size_t) -> Result<std::optional<std::string>> {
        return files.contains(path) ? std::optional(files.at(path)) : std::nullopt;
    };
}

inline Arguments arguments_of(std::string_view command_line) {
    const auto parts = words(command_line);
    return {parts.begin(), parts.end()};
}

inline std::string text_of(const Diagnostics& diagnostics) { return fmt::to_string(fmt::join(diagnostics, "\n")); }

inline Result<Loaded, Diagnostics> try_load(std::string_view command_line, const Files& files = {}) {
    return load_config(arguments_of(command_line), {}, reader_of(files));
}

// Throws if it is refused.
inline Config configured(std::string_view command_line, const Files& files = {}) {
    auto loaded = try_load(command_line, files);
    if (!loaded) throw std::runtime_error(text_of(loaded.error()));
    return std::move(loaded->config);
}

// All that is said of it, after "refused" or "loaded".
inline std::string messages(std::string_view command_line, const Files& files = {}) {
    const auto loaded = try_load(command_line, files);
    return loaded ? "loaded " + text_of(loaded->warnings) : "refused " + text_of(loaded.error());
}

}  // namespace weft::test
