/* Private: `caracal cc` includes this when ccache runs it. ccache takes a compiler to be the same while
 * its file is, but this one may run another clang each time.
 *
 * ccache preprocesses every time if a file mentions __TIME__, even in a comment. It then finds the
 * clang's name in the line marker that the directive below leaves.
 *
 * SPDX-License-Identifier: MIT */
#line 1 CARACAL_CLANG_NAME
