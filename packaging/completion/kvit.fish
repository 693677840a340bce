# The program lists its own commands and options. After a command, fish also offers files.
function __kvit_words
    set -l typed (commandline --tokenize --cut-at-cursor)

    if test (count $typed) -eq 1
        $typed[1] --help=words
    else if string match --quiet -- '-*' (commandline --current-token)
        $typed[1] $typed[2] --help=words 2>/dev/null
    else if test (count $typed) -eq 2
        $typed[1] $typed[2] --help=words 2>/dev/null | string match --invert -- '-*'
    end
end
complete --command kvit --condition __fish_is_first_arg --no-files
complete --command kvit --arguments '(__kvit_words)'
