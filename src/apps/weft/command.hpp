// A subcommand of `weft`, described as data, so that only main.cpp compiles the command-line parser.
#pragma once

#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "base/diagnostic.hpp"

namespace weft::cli {

enum class Exit {
    fine = 0,
    found_trouble = 1,  // the command worked, and its answer is bad news
    bad_input = 2,
    unreachable = 3,  // there is no daemon, or it may not or cannot answer that
};

// Thrown to end a command, once the reason has been printed.
struct Stop {
    Exit exit;
};

struct Parameter {
    std::string names;     // "-o,--output"; without dashes, a positional argument
    std::string argument;  // "FOLDER", or empty for a flag
    std::string help;
    bool repeats = false;
    bool is_optional = false;  // for a positional argument
};

struct Invocation {
    // By a parameter's last name. A flag has one empty value; what was not given is missing.
    std::map<std::string, std::vector<std::string>> values;
    std::vector<std::string> rest;  // see Command::takes_rest

    [[nodiscard]] bool has(const std::string& name) const { return values.contains(name); }
    [[nodiscard]] std::string text(const std::string& name, const std::string& otherwise = {}) const {
        return has(name) ? values.at(name).back() : otherwise;
    }
};

struct Command {
    std::string name;  // of one word, or of two in a group
    std::string summary;
    std::vector<Parameter> parameters;
    Exit (*run)(const Invocation&);
    std::string footer;
    bool takes_rest = false;     // whatever is no parameter is handed over, in order, and not refused
    bool takes_program = false;  // what follows "--" is handed over untouched, as the rest
};

inline void report(const Diagnostics& diagnostics) {
    for (const Diagnostic& diagnostic : diagnostics) fmt::print(stderr, "{}\n", diagnostic);
}

inline Exit refuse(const Diagnostics& errors) {
    report(errors);
    return Exit::bad_input;
}

Command route_command();
Command verify_command();
Command plan_command();
Command generate_command();
Command sim_serve_command();
Command sim_run_command();
Command check_command();
Command demo_command();
Command completion_command();
std::vector<Command> live_commands();
Command manual_command();

// All of them, in the order of --help.
std::vector<Command> commands();

}  // namespace weft::cli
