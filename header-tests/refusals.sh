#!/bin/sh
# Usage: refusals.sh SOURCE COMPILER [FLAG...]
# SOURCE must compile. With any one of its `#ifdef MISTAKE /* pattern */` blocks it must not, and
# an error must match the pattern.
set -eu
source=$1
shift

"$@" -fsyntax-only "$source"
mistakes=$(sed -n 's|^#ifdef \([A-Z_]*\) /\* \(.*\) \*/$|\1 \2|p' "$source")
[ -n "$mistakes" ]
echo "$mistakes" | while read -r mistake pattern; do
    if messages=$(LC_ALL=C "$@" -fsyntax-only "-D$mistake" "$source" 2>&1); then
        echo "$source: $1 accepted $mistake" >&2
        exit 1
    fi
    if ! printf '%s\n' "$messages" | grep -q "error.*$pattern"; then
        printf '%s\n%s\n' "$messages" "$source: $1 refused $mistake for another reason" >&2
        exit 1
    fi
done
