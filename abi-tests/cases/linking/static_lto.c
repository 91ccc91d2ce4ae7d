// -static -flto, as course makefiles have it.
//@ forces steals
//@ loading: static
//@ cflags: -flto
//@ ldflags: -static -flto -fuse-ld=lld
#include "static.c"
