#compdef sparsectl
# Completes sparsectl's commands, options and their values, which the program itself lists. Anything else is a file.

local -a choices

if ((CURRENT == 2)); then
    choices=($(sparsectl --complete))
elif [[ $PREFIX == -* ]]; then
    choices=($(sparsectl --complete "$words[2]"))
else
    choices=($(sparsectl --complete "$words[2]" "$words[CURRENT-1]"))
fi
compadd -a choices || _files
