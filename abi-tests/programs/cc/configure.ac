AC_INIT([keywords], [1])
AC_PROG_CC
AC_PROG_CPP
AC_CHECK_HEADER([cilk/cilk.h], [], [AC_MSG_ERROR([no header])], [/* alone */])
AC_CHECK_FUNC([__cilkrts_get_nworkers], [], [AC_MSG_ERROR([no runtime])])
AC_CHECK_FUNC([no_such_function], [AC_MSG_ERROR([anything links])])
AC_RUN_IFELSE([AC_LANG_PROGRAM([[#include "sum.h"]], [[return after_a_steal(0);]])],
              [], [AC_MSG_ERROR([no keywords])])
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([], [[_Cilk_for (;;);]])], [AC_MSG_ERROR([anything compiles])])
