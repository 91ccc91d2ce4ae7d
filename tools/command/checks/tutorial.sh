#!/bin/bash
# docs/tutorial.md: saves its program, applies its changes, and runs its commands.
# shellcheck source=tools/command/checks/common.sh
. tools/command/checks/common.sh

# The clang whose sanitizers .ci/packages installs.
export PATH=$build/bin:$PATH CARACAL_CLANG=clang-16

# Measurements, addresses and verdicts on timings vary. Results and source lines must not.
steady() {
    sed -E 's/^(caracal: limited by).*/\1/; s/the (child|continuation) of/a half of/
            s/(parallelism +)at least/\1/; s/0x[0-9a-f]+/N/g; s|[^ ]*/(steps\.c)|\1|; s/ +/ /g; s/^ //
            /^([0-9]+ steps|status [0-9]+)$/b; s/(^|[ =(])[0-9]+(\.[0-9]+)?/\1N/g'
}

# Each line that the page shows must be part of one that the command printed.
console() {
    local line
    while IFS= read -r line; do
        case $line in
        '$ '*)
            expect 0 bash -c "${line#'$ '}" </dev/null
            output=$(steady <<<"$output")
            commands=$((commands + 1))
            ;;
        '…' | '') ;;
        *) says "$(steady <<<"${line% …}")" ;;
        esac
    done
}

kind='' block='' commands=0
while IFS= read -r line; do
    case $kind:$line in
    :'```'*) kind=${line#'```'} block='' ;;
    c:'```') printf %s "$block" >steps.c && kind='' ;;
    diff:'```') expect 0 patch --fuzz=0 steps.c <<<"${block%$'\n'}" && kind='' ;;
    console:'```') console <<<"$block"; kind='' ;;
    *) block+=$line$'\n' ;;
    esac
done <"$root/docs/tutorial.md"
((commands == $(grep -c '^\$ ' "$root/docs/tutorial.md"))) || fail "ran only $commands commands"
