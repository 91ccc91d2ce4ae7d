#!/bin/sh
# toolchain.sh FOLDER COMMAND: makes FOLDER, which is beside the headers, look like an OpenCilk install.
# Each program in it is a link to COMMAND, which acts on the name that it is called by.
set -eu
folder=$1 command=$2

rm -rf "$folder"
mkdir -p "$folder/bin"
ln -s ../include "$folder/include"
# OpenCilk 2.0, 2.1 and 3.0 have these versions of clang, and MIT's course 6.106 has a name of its own.
for version in '' -14 -16 -19 -6106; do
    ln -sr "$command" "$folder/bin/clang$version"
    ln -sr "$command" "$folder/bin/clang++$version"
done
for tool in addr2line ar as config cov cxxfilt dis link nm objcopy objdump profdata ranlib readelf strip \
    symbolizer; do
    ln -sr "$command" "$folder/bin/llvm-$tool"
done
for tool in clangd clang-format clang-scan-deps clang-tidy ld.lld llc opt; do
    ln -sr "$command" "$folder/bin/$tool"
done
