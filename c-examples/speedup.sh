#!/bin/sh
# Usage: speedup.sh LIBRARY EXAMPLE [ARGUMENT]
# Runs an example with LIBRARY preloaded, on one worker and then on all, and compares the times.
set -eu
library=$1
shift

# Shows a run, and leaves the time from its last line in $elapsed. 0 workers means all.
run_on() {
    workers=$1
    shift
    echo "\$ CILK_NWORKERS=$workers CARACAL_VERBOSE=1 LD_PRELOAD=$library $*"
    status=0
    output=$(CILK_NWORKERS=$workers CARACAL_VERBOSE=1 LD_PRELOAD=$library "$@") || status=$?
    printf '%s\n\n' "$output"
    [ "$status" -eq 0 ] || exit "$status"
    elapsed=${output##* in }
    elapsed=${elapsed% s}
}

run_on 1 "$@"
alone=$elapsed
run_on 0 "$@"
LC_ALL=C awk -v alone="$alone" -v together="$elapsed" 'BEGIN {
    if (together > 0) printf "speed-up: %.2f\n", alone / together
    else print "too quick to time: give a larger size"
}'
