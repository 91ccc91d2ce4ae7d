#!/bin/bash
# How `caracal cc` chooses its clang and its target's runtime, and what it says if it has none.
# shellcheck source=tools/command/checks/cc-common.sh disable=SC2016,SC2088
. tools/command/checks/cc-common.sh

# script PATH LINE...
script() {
    mkdir -p "$(dirname "$1")"
    printf '%s\n' '#!/bin/bash' "${@:2}" >"$1"
    chmod +x "$1"
}
real=$(command -v clang-16)

mkdir -p home/llvm/bin
ln -s "$real" home/llvm/bin/clang
for name in clang-16 16 $' clang-16\r' '"clang-16"' Clang-16 'clang 16' clang++-16 "$real" \
    '~/llvm/bin/clang' '~/llvm/bin/' "$PWD/home/llvm"; do
    expect 0 env HOME="$PWD/home" CARACAL_CLANG="$name" caracal cc -E -P sum.h -include <(echo __clang_major__)
    [[ $output == 16$'\n'* ]] || fail "$name is not clang 16"
    never_says 'extern "C"'
done
expect 0 env CARACAL_CLANG= caracal cc --version

refused() {
    expect 2 env "$@" "$caracal" cc -c main.c
    output=$(tail -n 1 <<<"$output")
    [[ $output == 'caracal: '* ]] || fail "not our message"
    says 'apt install clang-19'
    [[ ! -e main.o ]] || fail "it compiled"
}
refused PATH=/nowhere
says 'no clang on the PATH'
refused CARACAL_CLANG='ccache clang-99'
says "CARACAL_CLANG is 'ccache clang-99'"
refused CARACAL_CLANG=gcc
says 'gcc is not clang'
refused CARACAL_CLANG=caracal-cc
says 'caracal-cc is not clang'
script old/clang 'echo "#define __clang_major__ 14"'
refused PATH="$PWD/old"
says "$PWD/old/clang is clang 14"
ln -s "$real" old/clang-16
expect 0 env PATH="$PWD/old" "$caracal" cc --version
says 'clang version 16'

# This one compiles the self-test wrongly. A file with no Cilk in it does not care.
script bad/clang "exec $real -D__atomic_store_n'(...)=__builtin_trap()' \"\$@\""
refused CARACAL_CLANG=bad/clang
says 'bad/clang fails the self-test'
quietly env CARACAL_CLANG=bad/clang caracal cc -c -x c /dev/null -o empty.o

# The self-test runs once, or once a command where nothing can be kept: even root cannot write here.
script counted/clang "[[ \$* != *-###*self_test.c* ]] || echo >>$PWD/count" "exec $real \"\$@\""
export CARACAL_CLANG=counted/clang
quietly env -u XDG_CACHE_HOME HOME=/dev/null caracal cc main.c sum.c -o homeless
works ./homeless
quietly caracal cc -c main.c
quietly caracal cc -c sum.c
expect 0 wc -l count
says_only '2 count'

[[ $(uname -m) == x86_64 ]] || exit 0
export CARACAL_CLANG=clang-16
target=--target=aarch64-linux-gnu
quietly caracal cc $target -O2 -c main.c sum.c
quietly caracal c++ $target -O2 thrower.cpp sum.o -o thrower
works "$root/abi-tests/qemu-aarch64" ./thrower
quietly caracal cc $target -static main.o sum.o -o main
works "$root/abi-tests/qemu-aarch64" ./main

# An install without that target's libraries.
mkdir -p native/bin native/lib
cp "$caracal" native/bin
cp -P "$lib"/{libopencilk*,caracal-preload.so} native/lib
expect 2 native/bin/caracal cc $target main.o sum.o
says 'make libs-aarch64'
quietly native/bin/caracal cc $target -x c - <<<'int main(void) { return 0; }'
quietly native/bin/caracal cc $target -fcaracal-runtime="$build/aarch64/lib" main.o sum.o -o main
works "$root/abi-tests/qemu-aarch64" ./main
