// What the commands that ask weftd have in common: their flags, and showing the answer as text or as JSON.
#pragma once

#include "apps/weft/inputs.hpp"
#include "apps/weft/live/client.hpp"
#include "apps/weft/live/printers.hpp"

namespace weft::cli {

inline JsonValue show(const Invocation& invocation, const Question& question, Printer* print) {
    JsonValue answer = ask(invocation, question);
    if (invocation.has("--json"))
        fmt::print("{}\n", answer.json(2));
    else
        print(answer);
    return answer;
}

inline Exit bad_news_if(bool is_bad) { return is_bad ? Exit::found_trouble : Exit::fine; }

inline Exit tell(const Invocation& invocation, const Question& question, Printer* print) {
    show(invocation, question, print);
    return Exit::fine;
}

inline Exit act(const Invocation& invocation, Question question) {
    question.is_action = true;
    return tell(invocation, question, print_outcome);
}

using Run = decltype(Command::run);
inline Parameter optional_word(const char* name, const char* help) { return {name, "TEXT", help, false, true}; }
inline Parameter limit_flag() { return {"-n,--limit", "N", "The most rows to show"}; }

inline Command query(const char* name, const char* summary, std::vector<Parameter> own, Run run,
                     const char* footer = "") {
    own.push_back(json_parameter());
    return {name, summary, with_daemon_flags(std::move(own)), std::move(run), footer};
}

inline Command action(const char* name, const char* summary, std::vector<Parameter> own, Run run,
                      const char* footer = "") {
    own.push_back({"--timeout", "SECONDS", "How long to wait for the fabric to acknowledge it; 60 by default"});
    return query(name, summary, std::move(own), std::move(run), footer);
}

}  // namespace weft::cli
