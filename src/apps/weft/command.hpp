// A subcommand of `weft`, described as data. The parser, --help, the manual page and shell completion are all made from
// this, and only main.cpp has to compile the parser library.
#pragma once

#include <cstdio>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/result.hpp"

namespace weft::cli {

enum class Exit {
    fine = 0,
    found_trouble = 1,  // the command worked, and its answer is bad news
    bad_input = 2,
    unreachable = 3,  // no daemon runs, or it refuses or fails to answer
};

// Thrown to end a command, once the reason has been printed.
struct Stop {
    Exit exit;
    std::string code;  // of weftd's refusal, if that is the reason
};

struct Parameter {
    std::string names;     // "-o,--output"; without dashes, a positional argument
    std::string argument;  // "FOLDER", or empty for a flag
    std::string help;
    bool repeats = false;
    bool is_optional = false;  // for a positional argument
};

// The arguments that a command was given.
struct Invocation {
    // By the parameter's last name, such as "--output". A flag without an argument has one empty value. What was not
    // given has no entry.
    std::map<std::string, std::vector<std::string>> values;
    std::vector<std::string> rest;  // see Command::takes_rest

    [[nodiscard]] bool has(const std::string& name) const { return values.contains(name); }
    [[nodiscard]] std::string text(const std::string& name, const std::string& otherwise = {}) const {
        return has(name) ? values.at(name).back() : otherwise;
    }
};

struct Command {
    std::string name;  // "route", or with its group "sim serve"
    std::string summary;
    std::vector<Parameter> parameters;
    std::function<Exit(const Invocation&)> run;
    std::string footer;
    bool takes_rest = false;     // unknown arguments go to Invocation::rest instead of being refused
    bool takes_program = false;  // all that follows "--" goes to Invocation::rest
};

inline void report(const Diagnostics& diagnostics) {
    for (const Diagnostic& diagnostic : diagnostics) fmt::print(stderr, "{}\n", diagnostic);
}

inline Exit refuse(const Diagnostics& errors, Exit exit = Exit::bad_input) {
    report(errors);
    return exit;
}

// The result's value. If it has none, this prints why, and ends the command as one that was given bad input.
template <class T, class Error>
T value_or_stop(Result<T, Error> result) {
    if (!result) throw Stop{refuse(Diagnostics{result.error()})};
    return *std::move(result);
}

Command route_command();
Command verify_command();
Command plan_command();
Command generate_command();
Command sim_serve_command();
Command sim_run_command();
Command check_command();
Command demo_command();
Command events_command();
Command bundle_command();
Command completion_command();
std::vector<Command> live_commands();
std::vector<Command> cabling_commands();
std::vector<Command> tenant_commands();
std::vector<Command> job_commands();
std::vector<Command> maintenance_commands();
Command manual_command();

// All of them, in the order of --help.
std::vector<Command> commands();

}  // namespace weft::cli
