// `weft`, the operator's tool: builds the command-line parser from the list of commands, and runs the one that is
// named.
#include <CLI/CLI.hpp>
#include <cstdio>
#include <new>

#include "apps/weft/command.hpp"
#include "apps/weft/help/mistakes.hpp"
#include "apps/weft/live/client.hpp"
#include "base/text.hpp"

namespace weft::cli {

std::vector<Command> commands() {
    std::vector<Command> all = live_commands();
    std::ranges::move(cabling_commands(), std::back_inserter(all));
    all.insert(all.end(), {route_command(), verify_command(), plan_command(), generate_command(), sim_serve_command(),
                           sim_run_command(), check_command(), demo_command(), manual_command(), completion_command()});
    return all;
}

namespace {

const char* summary_of_group(std::string_view group) {
    if (group == "sim") return "Serve a simulated fabric, or run a program on one";
    if (group == "cabling") return "Hold the cables against a plan, or write one";
    if (group == "job") return "Start or end a job, or show its cables";
    if (group == "port") return "Disable, enable or reset a switch port";
    if (group == "maintenance") return "Take hosts and switches out of service, and list all such work";
    return "Show port counters, or steer how they are read";
}

CLI::App& add_parser(CLI::App& app, const Command& command) {
    const auto parts = words(command.name);
    if (parts.size() == 1) return *app.add_subcommand(command.name, command.summary);
    const std::string group(parts[0]);
    const auto known = app.get_subcommands([&](CLI::App* other) { return other->get_name() == group; });
    CLI::App* parent =
        known.empty() ? app.add_subcommand(group, summary_of_group(group))->require_subcommand(1) : known[0];
    // The first word may be a command by itself, as `weft partitions` is.
    if (parent->get_require_subcommand_min() == 0) parent->require_subcommand(0, 1);
    return *parent->add_subcommand(std::string(parts[1]), command.summary);
}

void describe(CLI::App& parser, const Command& command, Invocation& invocation) {
    parser.footer(command.footer)->allow_extras(command.takes_rest);
    for (const Parameter& parameter : command.parameters) {
        const std::string key = parameter.names.substr(parameter.names.rfind(',') + 1);
        if (parameter.names.starts_with('-') && parameter.argument.empty()) {
            parser.add_flag_callback(
                parameter.names, [&invocation, key] { invocation.values[key] = {""}; }, parameter.help);
            continue;
        }
        const auto keep = [&invocation, key](const CLI::results_t& values) {
            invocation.values[key] = values;
            return true;
        };
        parser.add_option(parameter.names, keep, parameter.help)
            ->type_name(parameter.argument)
            ->required(!parameter.names.starts_with('-') && !parameter.is_optional)
            ->allow_extra_args(parameter.repeats && !parameter.names.starts_with('-'))
            ->multi_option_policy(parameter.repeats ? CLI::MultiOptionPolicy::TakeAll : CLI::MultiOptionPolicy::Throw);
    }
}

// The flags that say where weftd is may also come first, as in `weft --url A,B status`.
void move_daemon_flags_behind_command(std::span<char*> arguments) {
    const std::vector<Parameter> flags = with_daemon_flags({});
    std::size_t leading = 0;
    while (leading < arguments.size()) {
        const std::string_view given = arguments[leading], name = given.substr(0, given.find('='));
        if (std::ranges::count(flags, name, &Parameter::names) == 0) break;
        leading += name == given ? 2 : 1;
    }
    const auto end = std::ranges::find(arguments, std::string_view("--"));
    if (std::cmp_less(leading, end - arguments.begin()))
        std::rotate(arguments.begin(), arguments.begin() + leading, end);
}

Exit run(int argc, char** argv) {
    move_daemon_flags_behind_command({argv + 1, argv + argc});
    CLI::App app("Weft's tool for operators of InfiniBand fabrics.", "weft");
    app.set_version_flag("--version", "weft " WEFT_VERSION);
    app.require_subcommand(0, 1);
    app.failure_message([](const CLI::App*, const CLI::Error& error) {
        return bounded(error.what()) + "\nRun with --help for more information.\n";
    });
    const std::vector<Command> all = commands();
    if (const auto unknown = unknown_command(all, std::vector<std::string>(argv + 1, argv + argc)))
        return refuse({*unknown});
    Invocation invocation;
    std::map<std::string, CLI::App*> parsers;
    for (const Command& command : all) {
        describe(*(parsers[command.name] = &add_parser(app, command)), command, invocation);
        if (command.takes_program && argc > 2 && command.name == fmt::format("{} {}", argv[1], argv[2])) {
            char** const dashes = std::find(argv, argv + argc, std::string_view("--"));
            invocation.rest.assign(std::min(dashes + 1, argv + argc), argv + argc);
            argc = static_cast<int>(dashes - argv);
        }
    }
    const auto is_named = [&](const Command& command) {
        return parsers[command.name]->parsed() && parsers[command.name]->get_subcommands().empty();
    };
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        // A misspelt flag makes the parser complain about its value or a missing argument. Report the flag itself
        // instead.
        std::vector<std::string> strays = app.remaining(true);
        std::erase(strays, "--");
        for (const Command& command : all)
            if (error.get_exit_code() != 0 && is_named(command) && !command.takes_rest && !strays.empty())
                return refuse({stray_argument(command, strays.front())});
        return app.exit(error) == 0 ? Exit::fine : Exit::bad_input;
    }
    for (const Command& command : all)
        if (is_named(command)) {
            if (command.takes_rest) invocation.rest = parsers[command.name]->remaining();
            const Exit exit = command.run(invocation);
            if (std::fflush(stdout) != 0)
                throw std::system_error(errno, std::generic_category(), "cannot write the output");
            return exit;
        }
    fmt::print(stderr, "{}", app.help());
    return Exit::bad_input;
}

}  // namespace
}  // namespace weft::cli

int main(int argc, char** argv) {
    const auto stop = [](const char* cause) {
        return static_cast<int>(weft::cli::refuse({{"F4401", fmt::format("weft cannot go on: {}.", cause)}}));
    };
    try {
        return static_cast<int>(weft::cli::run(argc, argv));
    } catch (const weft::cli::Stop& stopped) {
        return static_cast<int>(stopped.exit);
    } catch (const std::bad_alloc&) {
        return stop("out of memory");
    } catch (const std::system_error& error) {
        return stop(error.what());
    }
}
