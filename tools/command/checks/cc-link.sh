#!/bin/bash
# What `caracal cc` links, and what debuggers, sanitizers and `caracal inspect` make of it.
# shellcheck source=tools/command/checks/cc-common.sh disable=SC2016
. tools/command/checks/cc-common.sh
export CARACAL_CLANG=clang-16

needs() { expect 0 readelf -d "$1"; }

quietly caracal cc -O2 -fPIC -c main.c sum.c
quietly caracal c++ -O2 -c thrower.cpp
quietly caracal cc -shared sum.o -o libsum.so
quietly gcc -c -include cilk/cilk_stub.h -I"$lib/include" main.c -o serial.o
quietly gcc serial.o -L. -lsum -Wl,-rpath,"$PWD" -o through-library
works ./through-library
for option in -static -static-pie -static-libopencilk; do
    quietly caracal cc -fuse-ld=lld $option main.o sum.o -o "linked$option"
    works "./linked$option"
    needs "linked$option"
    never_says opencilk
done
quietly caracal c++ -static thrower.o sum.o -o static
works ./static
quietly caracal c++ -static-libstdc++ -Wl,--exclude-libs,ALL thrower.o sum.o -o hidden
works ./hidden
quietly caracal cc -r main.o sum.o -o both.o
quietly caracal cc both.o -lopencilk-pedigrees -o pedigrees
works ./pedigrees
needs pedigrees
says libopencilk-pedigrees.so.1
quietly caracal cc -x c - -o plain <<<'int main(void) { return 0; }'
needs plain
never_says libopencilk

for options in '-flto' '-flto=thin -fuse-ld=lld'; do
    read -ra options <<<"$options"
    quietly caracal cc -O2 "${options[0]}" -c sum.c -o bitcode.o
    expect 0 llvm-bcanalyzer-16 bitcode.o
    quietly caracal c++ -O2 "${options[@]}" thrower.cpp bitcode.o -o optimised
    works ./optimised
done

quietly caracal cc -g -O1 -fsanitize=address,undefined -fno-sanitize-recover=all faulty.c -o checked
quietly ./checked
expect 1 ./checked bounds
says heap-buffer-overflow
[[ $output =~ '#0 '[^$'\n']*' in at_fault '[^$'\n']*'faulty.c:6:' ]] || fail "not the user's line"
says 'faulty.c:14:'
expect 1 ./checked overflow
says 'faulty.c:6:24: runtime error: signed integer overflow'
quietly caracal c++ -O1 -fsanitize=address,undefined -fno-sanitize-recover=all thrower.cpp sum.o -o checked
works ./checked

quietly caracal cc -g faulty.c -o debugged
expect 0 env CILK_NWORKERS=2 gdb -nx -batch -ex 'break faulty.c:13' -ex run -ex 'print mistake' \
    -ex 'print turn < 2' -ex delete -ex 'break at_fault' -ex continue -ex backtrace \
    -ex 'info line main' -ex 'info source' ./debugged
says "int index = mistake == 'b' ? 4 : 0;"
says $'$1 = 0\n$2 = 1'
[[ $output =~ '#0  at_fault (four='[^$'\n']*'faulty.c:6'$'\n#1 '[^$'\n']*'faulty.c:14' ]] ||
    fail "not the user's lines"
says 'Line 9 of "faulty.c"'
never_says "$TMPDIR"
quietly caracal cc -g faulty.c -o again
quietly cmp debugged again

quietly caracal c++ thrower.o sum.o -o thrower
expect 0 caracal inspect --json thrower libsum.so static
holds 'map([.release, .runtime, .uses]) == [["recompiled", "shared", ["exceptions", "reducers"]],
       ["recompiled", "shared", ["reducers"]], [null, "static-caracal", []]]'
expect 0 caracal inspect thrower
says 'built by  caracal cc'
expect 3 caracal inspect plain
