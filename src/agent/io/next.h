/* Signal handlers do I/O, and may not call dlsym, so these hooks look up their functions early. */
#pragma once

#include "agent/hooks.h"

#define FIND_EARLY(name)                                                                           \
    static __typeof__(name) *next_##name;                                                          \
    __attribute__((constructor)) static void find_##name(void)                                     \
    {                                                                                              \
        next_##name = hook_find_next(#name, NULL);                                                 \
    }

/* A sanitizer's start-up may call a hook before any constructor has run. */
#define FOUND(name) (__builtin_expect(!next_##name, false) ? find_##name() : (void)0, next_##name)

/* Begins the definition of a hook, in which FOUND(name) is the function that it stands in for. */
#define IO_HOOK(type, name, parameters)                                                            \
    AGENT_HOOK type name parameters;                                                               \
    FIND_EARLY(name)                                                                               \
    AGENT_HOOK type name parameters
