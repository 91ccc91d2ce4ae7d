/* An early name of Intel Cilk Plus's for cilk/cilk_api.h.
 *
 * SPDX-License-Identifier: MIT */
#include "cilk_api.h"
#include "common.h"
