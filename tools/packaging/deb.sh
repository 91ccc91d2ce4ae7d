#!/bin/sh
# deb.sh STAGE FOLDER VERSION CLANG: makes in FOLDER a Debian package of STAGE, for that version of clang.
set -eu
stage=$1 folder=$2 version=$3 clang=$4
source=$folder/source
umask 022

rm -rf "$folder"
mkdir -p "$source/usr"
cp -RP "$stage/bin" "$stage/lib" "$stage/share" "$source/usr"
# A package holds code for one processor.
rm -rf "$source/usr/lib/caracal/aarch64-linux-gnu"
cp -R tools/packaging/debian "$source"
mv "$source/usr/share/doc/caracal/LICENSE" "$source/debian/copyright"

cd "$source"
sed "s/@CLANG@/$clang/g" debian/control.in >debian/control
cat >debian/changelog <<END
caracal ($version) unstable; urgency=medium

  * Caracal $version.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -Rud "@${SOURCE_DATE_EPOCH:-$(date +%s)}")
END
dpkg-buildpackage --build=binary --no-sign
