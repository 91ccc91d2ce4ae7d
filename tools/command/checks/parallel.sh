#!/bin/bash
# `caracal inspect --parallel`, on programs whose answers are known.
# shellcheck source=tools/command/checks/common.sh disable=SC2016
. tools/command/checks/common.sh

if [[ $(uname -m) != x86_64 ]]; then
    expect 2 "$caracal" inspect --parallel "$caracal"
    says 'reads x86-64 code only'
    exit
fi

analyse() { expect "$1" "$caracal" inspect --parallel --json "$2"; }

# Reads rows of: a function, and patterns for saves, parallel, two threads and repeats.
answers() {
    local rows name pattern
    rows=$(jq -r '.[0].functions[] | [.name, .saves, .parallel, .two_threads, .repeats] | join(" ")' \
        <<<"$output")
    while read -r name pattern; do
        grep -qxE "$name $pattern" <<<"$rows" || output=$rows fail "$1: $name $pattern"
    done < <(tr -s ' ')
}

warns_of() { holds --arg all "$*" '[.[0].warnings[].function] | sort | join(" ") == $all'; }

# check_answers FILE CHILD CONTINUATION: the last two say whether those may seem to repeat.
# Recompiled code calls a child from two places, and its scope is a loop until it is optimised.
check_answers() {
    analyse 1 "$1"
    holds '.[0] | .spawns and (.threads | not)'
    answers "$1" <<END
main             callee no  no  no
before           no     no  no  no
spawner          itself no  yes no
in_child         no     yes $2  $2
deep_in_child    no     yes $2  $2
in_continuation  no     yes $3  $3
if_even          no     yes $3  $3
between_syncs    no     no  $3  $3
in_spawned_loop  no     yes yes yes
after            no     no  no  no
in_serial_loop   no     no  no  yes
first_caller     no     no  no  no
from_two_callers no     no  no  yes
recursive        no     no  no  yes
in_a_case        no     no  no  yes
END
    warns_of rand strtok
    holds '.[0].warnings | all(.direct and .path[0] == "spawner")
           and any(.path[-3:] == ["in_child", "deep_in_child", "rand"])
           and any(.origin == "continuation" and .path[1:] == ["in_continuation", "strtok"])'
    strip "$1"
    analyse 1 "$1"
    warns_of rand strtok
    says 'functions without a symbol'
}

number=0
for options in '20 -O2' '21 -O2' '30 -O0' '30 -O3 -fno-pic -no-pie' '21 -O1 -fno-plt -fuse-ld=lld'; do
    # shellcheck disable=SC2086
    lowered $options "$programs/answers.c" -o "lowered-$((++number))"
    check_answers "lowered-$number" no no
done
for compiler in 'gcc -O2 -fcf-protection' 'gcc -O0' 'clang-19 -O2 -fno-pic -no-pie' 'clang-16 -O0'; do
    $compiler "${warnings[@]}" -I"$root/include" "$programs/answers.c" -L"$lib" -lopencilk \
        -o "recompiled-$((++number))"
    check_answers "recompiled-$number" yes '(no|yes)'
done

for compiler in gcc clang-16; do
    $compiler -I"$root/include" -x c - -L"$lib" -lopencilk -o after-a-scope <<<'
        #include <caracal/parallel.h>
        #include <stdlib.h>
        CARACAL_TASK(child) {}
        int main(void) { CARACAL_SCOPE { CARACAL_SPAWN(child); } return rand(); }'
    expect 0 "$caracal" inspect --parallel after-a-scope
done

for options in 'clang-19 -O2' 'clang-16 -O0' 'clang-16 -O2 -fexceptions'; do
    read -r clang options <<<"$options"
    # shellcheck disable=SC2086
    CARACAL_CLANG=$clang "$caracal" cc $options "$programs/answers.c" -o "keywords-$((++number))"
    check_answers "keywords-$number" '(no|yes)' '(no|yes)'
done

# In a library, anything exported may be called again. In a static program, libc is ours to read.
lowered 30 "$programs/answers.c" -shared -fPIC -o library.so
analyse 1 library.so
warns_of rand strtok
answers library.so <<<'before no no no yes'
lowered 21 "$programs/answers.c" -static -o static
analyse 1 static
holds '[.[0].warnings[] | select(.direct).function] | sort == ["rand", "strtok"]'

for compiler in g++ 'clang-16 --driver-mode=g++'; do
    $compiler -std=c++17 -O2 "${warnings[@]}" -I"$root/include" "$programs/scopes.cpp" -o scopes \
        -L"$lib" -lopencilk
    analyse 1 scopes
    warns_of rand
    answers "$compiler" <<<'game::retried\(\) no no no yes'
    expect 1 "$caracal" inspect --parallel scopes
    says 'warning: rand is reached from parallel code'
    says 'spawn: '
    says 'in main -> game::roll(int) -> rand'
    says 'scope in main'
    never_says 'caracal::'
done

# Warnings lead, then what was not seen, then the user's functions with the parallel ones first.
gcc -shared -x c - -o libother.so <<<'int from_a_library(int i) { return i; }'
keywords() { "$caracal" c++ "${warnings[@]}" "$programs/unseen.cpp" -o keywords -L. -lother "$@"; }
line() { output=$(sed -n "$1p" <<<"$report"); }
keywords -O0 -DSERIAL='std::rand()' -D'CALL(i)=std::rand() + i'
expect 1 "$caracal" inspect --parallel keywords
never_says 'not seen'
never_says '  std::'
never_says frame_dummy
report=$output
line 2 && says 'warning: rand is reached'
line 3 && says_only '  loop: game::play(std::vector<int, std::allocator<int> >&) -> cilk_for in game::play(std::vector<int, std::allocator<int> >&) -> game::roll(int) -> rand'
line 6,7 && says 'yes      cilk_for in game::play' && says 'yes      game::roll(int)'
keywords -O2 -DSERIAL='std::rand()' -D'CALL(i)=std::atoi("1") + i'
expect 0 "$caracal" inspect --parallel keywords
says $'\nno warning: '
keywords -O2 -D'CALL(i)=i ? from_a_library(i) : pointer(i)' -DSERIAL=0
expect 0 "$caracal" inspect --parallel keywords
says $'\nincomplete: '
says $'inspect those\n  from_a_library\n'
analyse 0 keywords
holds '.[0].unseen == [{reason: "library", functions: ["from_a_library"]},
                       {reason: "pointer", functions: ["game::roll(int)"]}]'
g++ -std=c++17 -O1 -I"$root/include" -x c++ - -o loop -L"$lib" -lopencilk <<<'
    #include <caracal/parallel.hpp>
    volatile int sink;
    int main() { caracal::parallel_for(0, sink, [](int i) { sink = i; }); }'
expect 0 "$caracal" inspect --parallel loop
says $'\nno warning: '
says 'yes      parallel_for in main'
strip static
analyse 0 static
holds '.[0].unseen[0].reason == "no-symbols"'

for options in -O2 '-O0 -fno-pie -no-pie'; do
    # shellcheck disable=SC2086
    gcc $options "${warnings[@]}" "$programs/threads.c" -o threads
    analyse 1 threads
    holds '.[0] | .threads and (.spawns | not)'
    answers "threads $options" <<END
serial      no no    no    no
lone_thread no yes   no    no
pool_thread no yes   yes   yes
by_pointer  no maybe maybe maybe
END
    holds '.[0].warnings | map([.direct, .origin, .path]) == [
        [true, "thread", ["main", "pool_thread", "rand"]],
        [false, "thread", ["main", "pool_thread", "(indirect call)", "by_pointer", "drand48"]]]'
    says 'are assumed to reach every function whose address is taken'
done
gcc -DSERIAL "$programs/threads.c" -o serial
expect 0 "$caracal" inspect --parallel serial
says 'uses neither spawns nor threads'
for way in 'STD_THREAD g++' 'OPENMP g++' 'OPENMP clang-16'; do
    ${way#* } -O2 -fopenmp -D"${way% *}" "${warnings[@]}" "$programs/other_threads.cpp" -lstdc++ -o other
    analyse 1 other
    holds '.[0].threads'
    warns_of rand
done
