# shellcheck shell=bash
# Completes sparsectl's commands, options and their values, which the program itself lists. Anything else is a file.

_sparsectl() {
    local current=$2 previous=$3 words

    if ((COMP_CWORD == 1)); then
        words=$(sparsectl --complete)
    elif [[ $current == -* ]]; then
        words=$(sparsectl --complete "${COMP_WORDS[1]}")
    else
        words=$(sparsectl --complete "${COMP_WORDS[1]}" "$previous")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _sparsectl sparsectl
