#!/bin/bash
# manual.sh PROGRAM DOCDIR: prints the manual page. The program itself describes each command.
set -euo pipefail
program=$1 docdir=$2
version=$("$program" --version)

"$program" --help=words | cut --fields=1 |
    xargs --replace "$program" {} --help=manual |
    sed -e '/^@COMMANDS@$/{r /dev/stdin' -e 'd}' \
        -e "s|@VERSION@|${version#kvit }|; s|@DOCDIR@|$docdir|" "$(dirname "$0")/kvit.1.in"
