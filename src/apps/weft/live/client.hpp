// Asking a running weftd. Each of these says what went wrong, and throws Stop.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "apps/weft/command.hpp"
#include "apps/weft/live/answer.hpp"

namespace weft::cli {

struct Question {
    std::string path;
    // The API's name of each parameter, and the command's. Those that were not given are left out.
    std::vector<std::pair<std::string, std::string>> passed;
    std::multimap<std::string, std::string> fixed;
    bool is_action = false;
};

// `own`, then those that say where the daemon is.
std::vector<Parameter> with_daemon_flags(std::vector<Parameter> own);

Answer ask(const Invocation& invocation, const Question& question);
// Hands over each line as it arrives, without its end.
void ask_for_lines(const Invocation& invocation, const Question& question,
                   const std::function<void(std::string_view)>& take);

// A diagnostic of the daemon's, in the form of our own.
std::string diagnostic_text(const Answer& diagnostic);

}  // namespace weft::cli
