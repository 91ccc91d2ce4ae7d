#!/bin/bash
# Which options `caracal cc` serves and refuses, what it leaves alone, and the files that it keeps.
# shellcheck source=tools/command/checks/cc-common.sh
. tools/command/checks/cc-common.sh
export CARACAL_CLANG=clang-19
echo 'int plain(void) { return 0; }' >plain.c

if [[ $(uname -m) == x86_64 ]]; then
    quietly caracal cc -O2 -fsanitize=kcfi -mspeculative-load-hardening main.c sum.c -o hardened
    works ./hardened
    quietly caracal cc -O2 -masm=intel -mlvi-hardening -fmodules -fmodules-cache-path=modules main.c sum.c
    works ./a.out
    for option in -fsanitize=safe-stack -fsanitize=memory -fsplit-stack -fsjlj-exceptions -ftapir=cuda; do
        expect 1 caracal cc "$option" -c hoisted.c
        says "hoisted.c:6: error: $option is not supported"
        quietly caracal cc "$option" -c plain.c
    done
    expect 1 caracal cc -m32 -c hoisted.c
    says 'Cilk is not supported on i386'
fi

# Only a file with a reducer needs libclang, even for the self-test, and only its own clang's will do.
quietly env CARACAL_LIBCLANG=absent.so XDG_CACHE_HOME="$PWD/no-library" caracal cc -c -x c - -o spawns.o <<<'void f(void) { cilk_spawn f(); }'
for library in absent.so libclang-16.so.1; do
    expect 1 env CARACAL_LIBCLANG=$library caracal cc -c hoisted.c
    says 'hoisted.c:6: error: a reducer needs libclang 19'
    says 'apt install libclang1-19'
done

printf '%s\n' 'export module m;' 'export void f(void (*g)()) { SPAWN g(); }' >unit.cppm
quietly caracal c++ -std=c++20 -DSPAWN= -c unit.cppm
for language in c++ c++-module; do
    expect 1 caracal c++ -std=c++20 -DSPAWN=cilk_spawn -c -x $language unit.cppm
    says 'unit.cppm:2: error: Cilk is not supported in a module unit'
done

# The serial program starts no thread.
quietly caracal cc -O1 -ftapir=serial -x c - -o serial <<END
#include <sys/stat.h>
static int has_company(void) { struct stat tasks; return stat("/proc/self/task", &tasks) || tasks.st_nlink != 3; }
int main(void) {
    int found = cilk_spawn has_company();
    cilk_sync;
    cilk_for (int i = 0; i < 100; i++) found |= has_company();
    return found;
}
END
quietly ./serial

# Names and text need not be UTF-8.
latin=caf$'\351'
printf 'const char *f(void) { cilk_spawn f(); /* \351 */ return "\351" __FILE__; }\n' >"$latin.c"
quietly caracal cc -w -g -c "$latin.c"
LC_ALL=C grep -q $'\351'"$latin.c" "$latin.o" || fail "the string has changed"

# A file with no keyword is edited only if it uses a thread-local, and never needs the runtime.
printf '%s\n' '#include <string>' 'long f(const std::string &s) { return BODY; }' >text.cpp
quietly clang++-19 -O2 -DBODY='s.size()' -c text.cpp -o expected.o
quietly caracal c++ -O2 -DBODY='s.size()' -c text.cpp
quietly cmp expected.o text.o
quietly caracal c++ -O2 -DBODY='std::stoi(s)' -c text.cpp
expect 0 nm text.o
says __errno_location.of.thread
never_says cilk

# Of a hidden spawn and its parent's callees, only what has nothing to run on unwinding joins the frame.
expect 0 caracal c++ -O2 -S -emit-llvm -o - -x c++ - <<END
extern "C" void work(), unlock(), small();
struct Lock { ~Lock() { unlock(); } };
struct Empty { ~Empty() {} };
static void idle() { Empty empty; small(); }
extern "C" void parent() { cilk_spawn { Lock lock; work(); } idle(); }
END
output=$(sed -n '/^define .*@parent(/,/^}/p' <<<"$output")
says '@small('
never_says '@unlock('

# Each file's stages get a folder of their own, even from a cold cache.
mkdir kept
echo mine | tee kept/steps.c kept/edited.ll >mine
quietly env CARACAL_STAGES=kept XDG_CACHE_HOME="$PWD/cold" caracal cc -c main.c sum.c
quietly env CARACAL_STAGES=kept caracal cc -c main.c
quietly diff mine kept/steps.c
quietly diff mine kept/edited.ll
stages=(kept/{main,sum}.c.*/{rewritten.i,edited.ll})
((${#stages[@]} == 6)) || fail "the stages are ${stages[*]}"

# A damaged cache is made again, and a wrapper may change its clang.
truncate -s 40 cold/caracal/*
quietly env XDG_CACHE_HOME="$PWD/cold" caracal cc -c main.c
# shellcheck disable=SC2016
printf '%s\n' '#!/bin/sh' 'exec "$BEHIND" "$@"' >wrapper
chmod +x wrapper
for behind in clang-19 clang-16; do
    quietly env BEHIND=$behind CARACAL_CLANG=./wrapper caracal cc -c sum.c
done
