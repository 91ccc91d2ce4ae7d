// Private: comes before libstdc++'s own in code that is checked for races. It has the members of std::string
// compiled into the program, where their accesses can be seen.
//
// SPDX-License-Identifier: MIT
#pragma GCC system_header
#include_next <bits/c++config.h>

#undef _GLIBCXX_EXTERN_TEMPLATE
#define _GLIBCXX_EXTERN_TEMPLATE -1
