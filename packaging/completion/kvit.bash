# shellcheck shell=bash
# The program lists its own commands and options. Where none fits, bash offers files.
_kvit() {
    local word words=()

    if ((COMP_CWORD == 1)); then
        mapfile -t words < <("$1" --help=words)
    elif [[ $2 == -* || $COMP_CWORD == 2 ]]; then
        mapfile -t words < <("$1" "${COMP_WORDS[1]}" --help=words 2>/dev/null)
    fi
    COMPREPLY=()
    for word in "${words[@]%%$'\t'*}"; do
        if [[ $word == "$2"* && ($word != -* || $2 == -*) ]]; then
            COMPREPLY+=("$word")
        fi
    done
}
complete -o default -F _kvit kvit
