#!/bin/bash
# `caracal cc` reads and writes what clang does, and says what clang says.
# shellcheck source=tools/command/checks/cc-common.sh disable=SC2016
. tools/command/checks/cc-common.sh
export CARACAL_CLANG=clang-19

quietly caracal cc -O2 "${warnings[@]}" -c main.c sum.c
quietly caracal-cc main.o sum.o
works ./a.out
says_only '385 at main.c:7'

# Each output can be the next input, beside files of any other kind.
quietly caracal cc -E sum.c -o sum.i
quietly caracal cc -S main.c
quietly caracal cc "${warnings[@]}" -pedantic main.s sum.i -o from-text
works ./from-text
quietly caracal cc -S -emit-llvm main.c
ar rcs libsum.a sum.o
quietly caracal cc -Wno-override-module main.ll -L. -lsum -o from-ir
works ./from-ir
echo 'int plain(void) { return 0; }' >plain.c
quietly caracal c++ -O1 thrower.cpp -x c plain.c -x none libsum.a -o mixed
works ./mixed
says_only '385 at thrower.cpp:14'
expect 0 caracal cc -E -P main.c
says 'long sum = _Cilk_spawn sum_of_squares(10);'
expect 0 caracal cc -dM -E -x c /dev/null
says '#define __cilk 301'
quietly caracal cc -fsyntax-only sum.c

mkdir temps
(cd temps && quietly caracal-c++ -O2 -save-temps ../thrower.cpp -x c ../sum.c)
works temps/a.out
[[ -s temps/sum.i && -s temps/thrower.s ]] || fail "the stages were not saved"

quietly caracal cc sum.o -x c - -o piped <main.c
works ./piped
says_only '385 at <stdin>:7'
expect 0 caracal cc -I. -x c <(cat main.c) -S -o -
says 'sum_of_squares'
cp main.c ./-main.c
quietly caracal cc -o dashed -- sum.o ./-main.c
works ./dashed

# Odd names, and more words than a command line holds.
odd='naïve "dir" $x'
mkdir "$odd"
cp main.c "$odd/my 主.c"
printf '%s\r\n' '-g -fopencilk -I.' "'$odd/my 主.c'" @inner >outer
printf 'sum.o -o "the program"\n' >inner
quietly caracal cc @outer
works './the program'
says_only "385 at $odd/my 主.c:7"
long=-L/absent/$(printf 'folder/%.0s' {1..500})
for _ in $(seq $(($(getconf ARG_MAX) / ${#long} + 1))); do echo "$long"; done >many
quietly caracal cc main.o @many sum.o -o long
works ./long

# Dependencies are clang's own.
serial=(clang-19 -isystem "$lib/include" -D__cilk -D_Cilk_{spawn,scope}'=' -D_Cilk_sync='(void)0' -D_Cilk_for=for)
for options in '-MD' '-MMD -MP -MT other -MF main.d' '-Wp,-MD,main.d' '-MM -MF main.d'; do
    read -ra options <<<"$options"
    expect 0 "${serial[@]}" "${options[@]}" -c main.c
    mv main.d expected.d
    expect 0 caracal cc "${options[@]}" -c main.c
    quietly diff expected.d main.d
done

# So are the messages and the status, and a failure leaves no stale object.
while read -r status options; do
    read -ra options <<<"$options"
    expect "$status" "${serial[@]}" "${options[@]}" -c warned.c
    expected=$output
    touch warned.o
    expect "$status" caracal cc "${options[@]}" -c warned.c
    says_only "$expected"
    if ((status)); then [[ ! -e warned.o ]]; else [[ -s warned.o ]]; fi || fail "the wrong output"
done <<END
0 -Wall -Wextra
0 -w -Werror -std=c99 -pedantic-errors
1 -Wall -Werror
1 -DBROKEN
1 -DLOST -Wall
END
expect 1 caracal cc -g -gsplit-dwarf -Wall -Werror -c warned.c
[[ ! -e warned.dwo ]] || fail "debugging information was left"
expect 1 caracal cc -c warned.c -DBROKEN plain.c
[[ -s plain.o ]] || fail "one file's error stopped another"
expect 1 caracal cc main.o
says "undefined reference to \`sum_of_squares'"
expect 1 caracal cc absent.c
says "no such file or directory: 'absent.c'"
expect 1 caracal cc -o nothing
says 'no input files'
expect 1 caracal cc -fno-such-thing main.c
says "unknown argument: '-fno-such-thing'"
expect 2 caracal cc -fsanitize=cilk main.c
says 'caracal: -fsanitize=cilk needs'
expect 0 caracal cc -### main.c
says -lopencilk
expect 0 caracal cc --version
says 'clang version 19'
expect 0 caracal c++ --help
says '-fcaracal-runtime='
says '-fsyntax-only'

# A precompiled header may have keywords.
quietly caracal cc sum.h -o sum.h.pch
quietly caracal cc "${warnings[@]}" -include sum.h main.c plain.c sum.o -o precompiled
works ./precompiled
rm sum.h.pch

# Other compilers point here, and still take the header if no keyword is used or all are defined.
for compiler in gcc 'g++ -x c++' clang-16; do
    read -ra compiler <<<"$compiler -isystem $lib/include -fsyntax-only"
    expect 1 "${compiler[@]}" sum.c
    output=$(grep -m1 error <<<"$output")
    says 'sum.h:21:'
    says 'caracal cc'
    quietly "${compiler[@]}" -include cilk/cilk.h plain.c
    quietly "${compiler[@]}" -include cilk/cilk_stub.h sum.c
    quietly "${compiler[@]}" -D_Cilk_{spawn,sync}= main.c
done

# No temporary file is left, even by a run that is interrupted.
mkfifo endless
caracal cc -c -x c endless &
exec 3>endless
kill $!
status=0
wait $! || status=$?
[[ $status == 143 ]] || fail "status $status after SIGTERM"
quietly ls -A "$TMPDIR"

# A reducer's lookup leaves a loop, which is then vectorised.
for clang in 16 19; do
    expect 0 env CARACAL_CLANG=$clang caracal cc -O3 -S -emit-llvm -o - hoisted.c
    output=$(sed -n '/^define .*cilk_for/,/^}/p' <<<"$output")
    says "vector.body"
done

# A small function with a loop is inlined into its callers, as its elision is.
expect 0 caracal cc -O3 -S -emit-llvm -o - -x c - <<END
static void scale(long *row, long length) {
    if (length < 1000)
        for (long i = 0; i < length && row[i]; i++) row[i] *= 3;
    else
        cilk_for (long i = 0; i < length; i++) row[i] *= 3;
}
void both(long *a, long *b, long length) { scale(a, length), scale(b, length); }
END
output=$(grep -c 'call .*@scale(' <<<"$output" || true)
says_only 0

# The functions that the compiler adds take no name of the user's.
quietly caracal cc -O2 -c -x c - -o names.o <<END
int f(int n) {
    static int start, task, exposed, hidden, body, piece;
    if (n < 2) return n;
    int x = cilk_spawn f(n - 1);
    cilk_for (int i = 0; i < n; i++) f(0);
    cilk_sync;
    return x + start++ + task++ + exposed++ + hidden++ + body++ + piece++;
}
END

quietly caracal c++ -std=c++98 "${warnings[@]}" old.cpp -o old
quietly ./old
expect 1 caracal c++ -std=gnu++03 -x c++ -c hoisted.c
says 'hoisted.c:6: error: a reducer is not supported before C++11'

mkdir resources
expect 2 caracal cc -fsanitize=thread -resource-dir "$PWD/resources" plain.c
says 'install its libclang-rt package'
