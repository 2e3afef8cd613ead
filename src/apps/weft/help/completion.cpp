// `weft completion`: scripts for bash and zsh, made from the same list of commands as the parser.
#include <algorithm>
#include <array>
#include <map>

#include "apps/weft/command.hpp"
#include "base/text.hpp"

namespace weft::cli {
namespace {

// The words to offer, by what has been typed: "", "counters", "counters clear", a command and "-" for its flags, or a
// command and a flag that has choices. After anything else, the shell offers file names.
std::map<std::string, std::vector<std::string>> continuations() {
    std::map<std::string, std::vector<std::string>> next;
    const auto offer = [&](const std::string& after, std::string_view word) {
        if (std::ranges::count(next[after], word) == 0) next[after].emplace_back(word);
    };
    for (const Command& command : commands()) {
        const std::vector<std::string_view> parts = words(command.name);
        offer("", parts[0]);
        if (parts.size() > 1) offer(std::string(parts[0]), parts[1]);
        offer(command.name + " -", "--help");
        for (const Parameter& parameter : command.parameters) {
            const bool is_flag = parameter.names.starts_with('-');
            const bool has_choices = parameter.argument.find('|') != std::string::npos;
            for (const std::string_view name : words(parameter.names, ",")) {
                const std::string after = is_flag ? fmt::format("{} {}", command.name, name) : command.name;
                if (is_flag) offer(command.name + " -", name);
                for (const std::string_view choice : words(has_choices ? parameter.argument : std::string_view(), "|"))
                    offer(after, choice);
            }
        }
    }
    return next;
}

struct Shell {
    std::string_view name, head, tail;
};

constexpr std::array<Shell, 2> shells{{
    {"bash", "_weft_after() {\n    case $1 in\n", R"script(    esac
}
_weft() {
    local word=${COMP_WORDS[COMP_CWORD]} last=${COMP_WORDS[COMP_CWORD - 1]} after=
    ((COMP_CWORD > 1)) && after=${COMP_WORDS[1]}
    ((COMP_CWORD > 2)) && [[ $(_weft_after "$after ${COMP_WORDS[2]} -") ]] && after+=" ${COMP_WORDS[2]}"
    if [[ $word == -* ]]; then after+=" -"; elif [[ $last == -* ]]; then after+=" $last"; fi
    mapfile -t COMPREPLY < <(compgen -W "$(_weft_after "$after")" -- "$word")
}
complete -o default -F _weft weft
)script"},
    {"zsh", "#compdef weft\n_weft_after() {\n    case $1 in\n", R"script(    esac
}
_weft() {
    local word=$words[CURRENT] last=$words[CURRENT-1] after=
    ((CURRENT > 2)) && after=$words[2]
    ((CURRENT > 3)) && [[ -n $(_weft_after "$after $words[3] -") ]] && after+=" $words[3]"
    if [[ $word == -* ]]; then after+=" -"; elif [[ $last == -* ]]; then after+=" $last"; fi
    compadd -- $(_weft_after "$after") || _files
}
if [[ $funcstack[1] == _weft ]]; then _weft; else compdef _weft weft; fi
)script"},
}};

Exit print_completion(const Invocation& invocation) {
    const auto* shell = std::ranges::find(shells, invocation.text("SHELL"), &Shell::name);
    if (shell == shells.end())
        return refuse({{"E8308", fmt::format("there is no completion for \"{}\".", abridged(invocation.text("SHELL"))),
                        "Ask for bash or zsh."}});
    fmt::print("{}", shell->head);
    for (const auto& [after, offered] : continuations())
        fmt::print("        '{}') printf %s '{}' ;;\n", after, fmt::join(offered, " "));
    fmt::print("{}", shell->tail);
    return Exit::fine;
}

}  // namespace

Command completion_command() {
    return {"completion",
            "Print the script with which a shell completes these commands",
            {{"SHELL", "bash|zsh", "Which shell"}},
            print_completion,
            "Example: source <(weft completion bash)"};
}

}  // namespace weft::cli
