/* The frozen steps as a module of their own: the stand-in for a release's libopencilk-abi.bc. */
#define CILK_STEPS_AS_IR
#include "steps.h"

#include "frozen.h"
