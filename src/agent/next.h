/* The functions that the hooks stand in for: the C library's, or another preloaded library's.
 *
 * They are all looked up at start-up: later, dlsym could be in a signal handler, or wait for a
 * dlopen that waits for this thread. */
#pragma once

#include <stdbool.h>

/* `version` is NULL for the default one. Not async-signal-safe, so call it from a constructor. */
void *hook_find_next(const char *name, const char *version);

/* At file scope: makes NEXT(name) usable in this file. */
#define USES_NEXT(name) USES_NEXT_FOUND_BY(name, hook_find_next(#name, NULL))

#define USES_NEXT_FOUND_BY(name, lookup)                                                           \
    static __typeof__(name) *next_##name;                                                          \
    __attribute__((constructor, cold, noinline)) static void find_##name(void)                     \
    {                                                                                              \
        next_##name = lookup;                                                                      \
    }

/* A sanitizer's start-up may call a hook before any constructor has run. */
#define NEXT(name) (__builtin_expect(!next_##name, false) ? find_##name() : (void)0, next_##name)

/* Begins the definition of a hook that may use NEXT(name), whether or not a header declares it. */
#define NEXT_HOOK(type, name, parameters)                                                          \
    AGENT_HOOK type name parameters;                                                               \
    USES_NEXT(name)                                                                                \
    AGENT_HOOK type name parameters
