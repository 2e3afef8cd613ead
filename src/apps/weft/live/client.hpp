// The HTTP client by which commands ask a running weftd. On any failure it prints what went wrong, and throws Stop.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "apps/weft/command.hpp"
#include "apps/weft/live/json_value.hpp"

namespace weft::cli {

struct Question {
    std::string path;
    // The command's arguments and flags that are sent if the user gave them: NODE as `node`, and --limit as `limit`.
    std::vector<std::string> passed;
    std::multimap<std::string, std::string> fixed;  // parameters that are always sent
    bool is_action = false;                         // a POST, unless `method` says otherwise
    std::string method = "POST";                    // of an action
    std::string body;                               // of an action, in JSON
};

// A command's own parameters, followed by the flags that say where the daemon is.
std::vector<Parameter> with_daemon_flags(std::vector<Parameter> own);

// The text, percent-encoded.
std::string path_segment(std::string_view text);
// Passes --since and --until on. Times are printed in this host's zone, so they are read in it too.
void add_period(const Invocation& invocation, Question& question);

JsonValue ask(const Invocation& invocation, const Question& question);
// Hands over each line as it arrives, without its line break.
void ask_for_lines(const Invocation& invocation, const Question& question,
                   const std::function<void(std::string_view)>& take);

// Formats an error or warning from the daemon's JSON as this program prints its own.
std::string diagnostic_text(const JsonValue& diagnostic);

}  // namespace weft::cli
