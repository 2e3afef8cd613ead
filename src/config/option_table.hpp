// Every option, one row each: its key, flags, check, default and documentation.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/load.hpp"
#include "config/values.hpp"

namespace weft {

enum class Effect {
    live,        // works, and a reload changes it
    at_start,    // works, and only a restart changes it
    not_needed,  // the help says why
    absent,      // reported when it is set to anything but its default
};

struct Option {
    std::string_view topic;
    std::string key;  // in opensm.conf; empty for a mere flag
    char letter = 0;
    std::vector<std::string> long_flags;  // without the dashes
    std::string_view argument;            // empty if the flags take none. "HEX" is hexadecimal even without 0x.
    std::string_view implied = "TRUE";    // the value that a flag without an argument gives
    value::Value value;
    std::string help;
    Effect effect = Effect::live;

    [[nodiscard]] bool has_flag() const { return letter != 0 || !long_flags.empty(); }
    // "-l, --lmc", with any separator.
    [[nodiscard]] std::string flag_names(std::string_view separator = ", ") const;
};

// Whether a key of opensm.conf guards isolation or keys, so that no default can stand in for it.
bool is_guard(std::string_view key);

inline constexpr std::string_view routing_topic = "Routing";

// The rows read and write the fields of `loaded`, which must stay where it is. Defaults are what it starts with.
std::vector<Option> option_table(Loaded& loaded);

}  // namespace weft
