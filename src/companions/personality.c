// libopencilk-personality-c and -cpp. Spawning functions name one personality whatever their
// language, so the library that the program links with says which standard one lies under it.

#include <stdint.h>
#include <unwind.h>

#ifdef CARACAL_PERSONALITY_CPP
#define STANDARD __gxx_personality_v0
#define OWN_NAME __cilk_personality_cpp_v0
#else
#define STANDARD __gcc_personality_v0
#define OWN_NAME __cilk_personality_c_v0
#endif

typedef _Unwind_Reason_Code personality(int, _Unwind_Action, uint64_t, struct _Unwind_Exception *,
                                        struct _Unwind_Context *);

personality STANDARD;
_Unwind_Reason_Code __cilk_personality_internal(personality *, int, _Unwind_Action, uint64_t,
                                                struct _Unwind_Exception *,
                                                struct _Unwind_Context *);

_Unwind_Reason_Code OWN_NAME(int version, _Unwind_Action actions, uint64_t exception_class,
                             struct _Unwind_Exception *exception, struct _Unwind_Context *context) {
    return __cilk_personality_internal(STANDARD, version, actions, exception_class, exception,
                                       context);
}

#define QUOTED(name) #name
#define ALIAS_OF(name) __attribute__((alias(QUOTED(name))))
personality __cilk_personality_v0 ALIAS_OF(OWN_NAME);

#ifdef CARACAL_PERSONALITY_CPP
// The C++ library may come by `dlopen` with this one, long after the runtime was bound. Or the
// program may have it linked in, and export nothing of it but the personality.
__attribute__((weak)) void __cxa_get_globals(void), __cxa_begin_catch(void), __cxa_end_catch(void),
    _ZSt9terminatev(void);
void caracal_rt_cxx_library_of(personality *);
void caracal_rt_cxx_library(void (*)(void), void (*)(void), void (*)(void), void (*)(void));

__attribute__((constructor)) static void introduce_the_cxx_library(void) {
    caracal_rt_cxx_library(__cxa_get_globals, __cxa_begin_catch, __cxa_end_catch, _ZSt9terminatev);
    caracal_rt_cxx_library_of(STANDARD);
}
#endif
