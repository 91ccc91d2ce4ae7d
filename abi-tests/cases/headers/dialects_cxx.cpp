// The C++ header leaves the program's own names and functions alone.
#include <cerrno>

#ifdef __x86_64__
#define ANOTHER_TARGET __attribute__((target("arch=haswell")))
#else
#define ANOTHER_TARGET
#endif

ANOTHER_TARGET int before_the_header() { return errno++; }

#include <caracal/parallel.hpp>

//@ headers: gcc clang19
//@ compile only: -std=c++20 -O2 -S -o /dev/null

ANOTHER_TARGET int after_the_header() { return errno++; }

// <string.h> has a function of this name.
int index;
