# Bash completion for weftd: its flags, as --help lists them, and otherwise file names.
_weftd() {
    [[ $2 == -* ]] || return 0
    mapfile -t COMPREPLY < <(compgen -W "$("$1" --help | grep '^  -' | grep -oE -- ' --?[[:alnum:]_-]+')" -- "$2")
}
complete -o default -F _weftd weftd
