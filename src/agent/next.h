/* The functions that the hooks stand in for: the C library's, or another preloaded library's. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>
#include <unistd.h>

#define HOOKED_FUNCTIONS(X)                                                                        \
    X(_exit)                                                                                       \
    X(execve)                                                                                      \
    X(execveat)                                                                                    \
    X(execvpe)                                                                                     \
    X(fexecve)                                                                                     \
    X(popen)                                                                                       \
    X(posix_spawn)                                                                                 \
    X(posix_spawnp)                                                                                \
    X(pthread_create)                                                                              \
    X(pthread_kill)                                                                                \
    X(pthread_sigmask)                                                                             \
    X(sigaction)                                                                                   \
    X(sigaltstack)                                                                                 \
    X(signal)                                                                                      \
    X(sigprocmask)                                                                                 \
    X(sigtimedwait)                                                                                \
    X(system)                                                                                      \
    X(sysv_signal)                                                                                 \
    X(thrd_create)

typedef struct {
#define DECLARE_POINTER(name) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
    HOOKED_FUNCTIONS(DECLARE_POINTER)
#undef DECLARE_POINTER
} NextFunctions;

/* The first call, at start-up, looks them up. Later ones are async-signal-safe. */
const NextFunctions *next_functions(void);
