#!/bin/sh
# stage.sh BUILD STAGE VERSION: lays out in STAGE what `make install` and `make dist` ship.
set -eu
build=$1 stage=$2 version=$3
private=$stage/lib/caracal
umask 022

# fill TEMPLATE FOLDER
fill() {
    mkdir -p "$stage/$2"
    sed "s/@VERSION@/$version/" "tools/packaging/$1" >"$stage/$2/${1%.in}"
}

rm -rf "$stage"
mkdir -p "$private"
install -D "$build/bin/caracal" "$stage/bin/caracal"
cp -P "$build"/bin/caracal-* "$stage/bin"
install tools/packaging/install.sh "$stage"
cp -RP "$build"/lib/libopencilk* "$build/lib/libcaracal-cilksan.so" "$build/lib/caracal-preload.so" include "$private"
[ ! -d "$build/lib/aarch64-linux-gnu" ] || cp -RH "$build/lib/aarch64-linux-gnu" "$private"
tools/packaging/toolchain.sh "$private/toolchain" "$stage/bin/caracal"
mkdir -p "$stage/share/man/man1"
"$build/bin/caracal" manual-pages "$stage/share/man/man1"
fill caracal.pc.in lib/pkgconfig
fill caracal-cilksan.pc.in lib/pkgconfig
fill CaracalConfig.cmake lib/cmake/Caracal
fill CaracalConfigVersion.cmake.in lib/cmake/Caracal
install -D -m 644 -t "$stage/share/doc/caracal" LICENSE docs/*.md

# A resource directory has only its bitcode to itself.
for bitcode in "$build"/opencilk-*/lib/*/libopencilk-abi.bc; do
    [ -f "$bitcode" ] || continue
    folder=$(dirname "$private/${bitcode#"$build"/}")
    install -D -m 644 -t "$folder" "$bitcode"
    ln -s ../include "$folder/../../include"
    ln -sr -t "$folder" "$private"/libopencilk*
done
chmod -R u+w,go=u-w "$stage"
