#!/bin/bash
# Usage: run.sh BUILD SECONDS TARGET...
# Runs the targets in turn: each for so many seconds, or with 0 for a fixed, seeded number of runs.
# A finding stops it, and leaves its input in BUILD; give that file to the target to repeat it.
set -euo pipefail
here=$(dirname "$0") build=$1 seconds=$2
shift 2

declare -A runs=([command]=30000 [decimal]=30000 [tlv]=50000 [reply]=50000 [json]=30000 [frames]=5000 [orders]=5000)

for target in "$@"; do
    corpus=$build/corpus/$target log=$build/$target.log
    if ((seconds == 0)); then
        corpus=$corpus-seeded
        rm -rf "$corpus"
        length=(-seed=1 -reload=0 "-runs=${runs[$target]}")
    else
        length=("-max_total_time=$seconds")
    fi
    mkdir -p "$corpus"
    if ! "$build/tests/fuzz/fuzz_$target" "${length[@]}" -max_len=4096 -timeout=20 \
        "-dict=$here/$target.dict" "-artifact_prefix=$build/$target-" \
        "$corpus" "$here/seeds/$target" 2>"$log"; then
        tail --lines=60 "$log"
        exit 1
    fi
    echo "$target: no finding. $(tail --lines=1 "$log")"
done
