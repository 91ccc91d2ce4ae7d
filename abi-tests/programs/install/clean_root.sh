#!/bin/sh
# Runs as root in a new Debian system, in a folder with the package, an unchanged binary and racy.c.
set -eu
cd "$(dirname "$0")"
export HOME="$PWD" CILK_NWORKERS=2

apt-get install -y -qq --no-install-recommends ./caracal_*.deb >/dev/null
echo "rust: $(command -v cargo rustc || echo none)"
echo "unchanged: $(caracal run -j 3 ./echo)"

PATH=$(caracal toolchain)/bin:$PATH
clang++ -fopencilk -O2 thrower.cpp -x c sum.c -o thrower
./thrower
clang -fopencilk -fsanitize=cilk racy.c -o racy
./racy || echo "racy: $?"

dpkg --remove caracal
echo "left: [$(find /etc /opt /usr /var/lib -iname '*caracal*' -o -iname '*opencilk*')]"
