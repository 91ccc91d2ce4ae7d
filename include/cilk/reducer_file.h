/* Intel Cilk Plus's header of this name declares nothing either. cilk/reducer_ostream.h orders output.
 *
 * SPDX-License-Identifier: MIT */
