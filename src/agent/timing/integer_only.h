/* The probe saves only the general registers, so the functions between these two use no others.
 * The first must come before any header that has inline functions. */
#pragma once

#ifdef __clang__
#define BEGIN_INTEGER_ONLY                                                                         \
    _Pragma(                                                                                       \
        "clang attribute push(__attribute__((target(\"general-regs-only\"))), apply_to=function)")
#define END_INTEGER_ONLY _Pragma("clang attribute pop")
#else
#define BEGIN_INTEGER_ONLY _Pragma("GCC target(\"general-regs-only\")")
#define END_INTEGER_ONLY
#endif
