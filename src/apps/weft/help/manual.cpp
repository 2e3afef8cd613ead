// `weft manual`: the manual pages of weft and weftd, made from the same tables as their parsers.
#include <absl/strings/str_replace.h>

#include "apps/weft/command.hpp"
#include "base/text.hpp"
#include "config/options/option_table.hpp"

namespace weft::cli {
namespace {

// Escapes one line of text for roff. \& keeps a leading dot from being read as a request.
std::string roff(std::string_view text) {
    return "\\&" +
           absl::StrReplaceAll(std::string(text), {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}});
}

std::string manual_entry(std::string_view names, std::string_view argument, std::string_view help) {
    const std::string value = argument.empty() ? "" : fmt::format(" \\fI{}\\fR", roff(argument));
    return fmt::format(".TP\n\\fB{}\\fR{}\n{}\n", roff(names), value, roff(help));
}

std::string command_section(const Command& command) {
    std::string text = fmt::format(".SS weft {}\n{}.\n", command.name, roff(command.summary));
    for (const Parameter& parameter : command.parameters)
        text += manual_entry(absl::StrReplaceAll(parameter.names, {{",", ", "}}),
                             parameter.names.starts_with('-') ? parameter.argument : "", parameter.help);
    if (command.footer.empty()) return text;
    text += ".PP\n.nf\n";
    for (const Line& line : lines(command.footer)) text += roff(line.text) + '\n';
    return text + ".fi\n";
}

std::string tool_page() {
    std::string sections;
    for (const Command& command : commands()) sections += command_section(command);
    return R"(.TH WEFT 1 "" Weft
.SH NAME
weft \- see, steer, plan and simulate an InfiniBand fabric
.SH SYNOPSIS
.B weft
.I COMMAND
.RI [ ARGUMENT ...]
.SH COMMANDS
)" + sections +
           R"(.SH EXIT STATUS
0 if all is well, 1 if the command worked and its answer is bad news, 2 for bad input,
and 3 if there is no daemon, or it refuses or fails to answer.
.SH SEE ALSO
.BR weftd (8),
.BR ibnetdiscover (8),
and the pages in
.IR share/doc/weft/docs .
)";
}

std::string option_entry(const Option& option) {
    const std::string key = option.key.empty() || !option.has_flag() ? option.key : fmt::format("{}, ", option.key);
    const std::string initial = option.key.empty() && option.argument.empty() ? "" : option.value.get();
    return manual_entry(key + option.flag_names(), option.argument,
                        fmt::format("{}{}{}", option.help, initial.empty() ? "" : " Default: " + initial + ".",
                                    option.effect == Effect::at_start && !key.empty() ? " Needs a restart." : ""));
}

std::string daemon_page() {
    Loaded defaults;
    std::string working;
    std::vector<std::string> unused;
    std::string_view topic;
    for (const Option& option : option_table(defaults)) {
        if (option.effect == Effect::not_needed || option.effect == Effect::absent) {
            unused.push_back(option.key.empty() ? option.flag_names() : option.key);
            continue;
        }
        if (std::exchange(topic, option.topic) != option.topic) working += fmt::format(".SS {}\n", topic);
        working += option_entry(option);
    }
    return fmt::format(R"(.TH WEFTD 8 "" Weft
.ad l
.SH NAME
weftd \- InfiniBand subnet manager
.SH SYNOPSIS
.B weftd
.RI [ FLAG ...]
.SH DESCRIPTION
.B weftd
discovers a fabric, gives each port a LID, routes it, answers the hosts' queries, and repairs faults.
It takes the flags and files of OpenSM, and needs none of them.
It logs SUBNET UP once the fabric is ready.
.PP
Under systemd, weftd.service manages the first usable port, and weftd@GUID.service the port with that GUID.
Both add the flags in WEFTD_OPTIONS, from
.IR /etc/default/weftd .
.SH OPTIONS
A name without dashes is a key of
.IR opensm.conf .
A flag wins over the file, and the file over the environment.
{}.SS Accepted, with no effect
.I options.md
gives the reason for each:
{}.
.SH SIGNALS
.TP
.B SIGTERM
Hand the fabric to a standby, if there is one, and stop.
.TP
.B SIGHUP
Reload all files, or none. If no file has changed, read the whole fabric again.
.TP
.B SIGUSR1
Reopen the log.
.TP
.B SIGUSR2
Write all dumps.
.SH ENVIRONMENT
{}{}.SH EXIT STATUS
0 after a clean stop, 2 for a mistake in a flag or a file, and 1 for any other failure.
.SH SEE ALSO
.BR weft (1),
and the pages in
.IR share/doc/weft/docs ,
where
.I messages.md
explains each code in the log.
)",
                       working, roff(fmt::to_string(fmt::join(unused, ", "))),
                       manual_entry("OSM_CACHE_DIR", "",
                                    "The folder for state; each manager on a host needs its own. Default: " +
                                        defaults.config.cache_folder + "."),
                       manual_entry("OSM_TMP_DIR", "", "The default of dump_files_dir."));
}

Exit print_manual(const Invocation& invocation) {
    const std::string program = invocation.text("PROGRAM");
    if (program != "weft" && program != "weftd")
        return refuse({{"E9001", fmt::format("there is no manual page for \"{}\".", abridged(program)),
                        "Ask for weft or weftd."}});
    fmt::print("{}", program == "weft" ? tool_page() : daemon_page());
    return Exit::fine;
}

}  // namespace

Command manual_command() {
    return {.name = "manual",
            .summary = "Print a manual page, for man to show",
            .parameters = {{"PROGRAM", "NAME", "weft or weftd"}},
            .run = print_manual,
            .footer = "Example: weft manual weftd | man -l -"};
}

}  // namespace weft::cli
