#compdef kvit
# The program lists its own commands and options. Where none fits, zsh offers files.
local -a offers

if ((CURRENT == 2)); then
    offers=(${(f)"$($words[1] --help=words)"})
elif [[ $PREFIX == -* || $CURRENT == 3 ]]; then
    offers=(${(f)"$($words[1] $words[2] --help=words 2>/dev/null)"})
    [[ $PREFIX == -* ]] || offers=(${offers:#-*})
fi
offers=(${offers/$'\t'/:})
_describe kvit offers || _files
