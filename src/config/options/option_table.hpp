// The table of all options. One row gives an option's key, flags, valid values, default and help, so that the parsers,
// --help, `weftd -c` and the manual cannot disagree.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/load.hpp"
#include "config/options/values.hpp"

namespace weft {

enum class Effect {
    live,        // works, and a reload changes it
    at_start,    // works, and only a restart changes it
    not_needed,  // accepted; the help says why Weft has no use for it
    absent,      // a feature that Weft lacks; a warning if not at its default
};

struct Option {
    std::string_view topic;
    std::string key;  // in opensm.conf; empty if there is only a flag
    char letter = 0;
    std::vector<std::string> long_flags;  // without the dashes
    std::string_view argument;            // empty if the flags take none. "HEX" is hexadecimal even without 0x.
    std::string_view implied = "TRUE";    // the value that a flag without an argument gives
    value::Value value;
    std::string help;
    Effect effect = Effect::live;
    bool adds_up = false;  // its value is a list, and each mention of it adds to that

    [[nodiscard]] bool has_flag() const { return letter != 0 || !long_flags.empty(); }
    // "-l, --lmc", with any separator.
    [[nodiscard]] std::string flag_names(std::string_view separator = ", ") const;
};

// Whether a key of opensm.conf concerns partitions, secret keys or who may be master. A mistake in one of these stops
// the load, since falling back to the default would open the fabric.
bool is_security_setting(std::string_view key);

inline constexpr std::string_view routing_topic = "Routing";

// The rows read and write the fields of `loaded`, which must outlive them and not move. The defaults are those fields'
// initial values.
std::vector<Option> option_table(Loaded& loaded);

}  // namespace weft
