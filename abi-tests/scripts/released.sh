#!/bin/bash
# Usage: released.sh COMMIT LIBRARY_FOLDER SCRATCH_FOLDER RUNNER
# Builds a release's own tests and examples, with its headers and bitcode and then with today's
# headers, and runs them on today's libraries.
set -euo pipefail
commit=$1 lib=$(realpath "$2") old=$(realpath -m "$3") runner=$4

if ! git cat-file -e "$commit^{commit}" 2>/dev/null; then
    echo "it needs a git clone whose history has that commit"
    exit 77
fi
rm -rf "$old"
mkdir -p "$old"
# These are the release's own paths.
git archive "$commit" include bitcode header-tests c-examples abi-tests/cases mk/resources.mk |
    tar -xC "$old"
tests=$old/header-tests
# It waits for a steal in a destructor that an exception is running. The release's own steps record no
# exception state, and get none there.
sed '/^STEAL_TEST(an_unwind_can_change_thread_in_a_destructor)/,/^}/d' "$tests/exceptions.cpp" \
    >"$tests/fewer_exceptions.cpp"
trap 'echo "failed: ${step-}" >&2' ERR
set -E

# check COMPILER ARGUMENTS...: builds with $headers, and runs with hidden spawns and with eager ones.
check() {
    step="$* with $headers"
    "$@" -Wall -Wextra -Werror -I"$headers" -o "$old/program" -L"$lib" -lopencilk -lm -pthread
    local run=(LD_LIBRARY_PATH="$lib" CILK_NWORKERS=4 timeout 300 "$old/program" ${size:+"$size"})
    env "${run[@]}" >/dev/null
    env CARACAL_SPAWN=eager "${run[@]}" >/dev/null
}

for headers in "$old/include" include; do
    size='' exceptions=exceptions
    [[ $headers = include ]] || exceptions=fewer_exceptions
    gcc -O1 -fPIC -I"$headers" -c "$tests/main.c" -o "$old/main.o"
    check gcc -O2 "$tests"/{spawn,reducers}.c "$old/main.o"
    check gcc -O2 "$tests/pedigrees.c" "$old/main.o" -lopencilk-pedigrees
    check clang++-19 -std=c++17 -O1 "$tests"/{scopes,"$exceptions"}.cpp "$old/main.o"
    check clang++-19 -std=c++17 "$tests/serial.cpp" "$old/main.o"
    for example in fib:27 nqueens:9 mergesort:100000 primes:50000 "histogram:$tests/spawn.c"; do
        size=${example#*:}
        check gcc -O2 -include cilk/cilk_stub.h "$old/c-examples/${example%%:*}.c"
    done
done

step="its bitcode"
triple=$(uname -m)-unknown-linux-gnu
MAKEFLAGS='' make -s -C "$old" -f mk/resources.mk BUILD=build \
    build/opencilk-{2.1,3.0}/lib/"$triple"/libopencilk-abi.bc
"$runner" --runtime "$lib" --abi-bitcode "$old/build" \
    --cases "$old/abi-tests/cases" spawn/basics steal/joins reducer/order pedigree/values \
    exception/who_throws
