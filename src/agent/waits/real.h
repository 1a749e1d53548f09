/* The functions that the hooks of this folder stand in for. They are all looked up at start-up:
 * later, dlsym could be in a signal handler, or wait for a dlopen that waits for this thread. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

#define REAL_FUNCTIONS(X)                                                                          \
    X(clock_nanosleep)                                                                             \
    X(cnd_broadcast)                                                                               \
    X(cnd_destroy)                                                                                 \
    X(cnd_init)                                                                                    \
    X(cnd_signal)                                                                                  \
    X(cnd_timedwait)                                                                               \
    X(cnd_wait)                                                                                    \
    X(flock)                                                                                       \
    X(mtx_destroy)                                                                                 \
    X(mtx_init)                                                                                    \
    X(mtx_lock)                                                                                    \
    X(mtx_timedlock)                                                                               \
    X(mtx_trylock)                                                                                 \
    X(mtx_unlock)                                                                                  \
    X(nanosleep)                                                                                   \
    X(pause)                                                                                       \
    X(pclose)                                                                                      \
    X(pthread_barrier_destroy)                                                                     \
    X(pthread_barrier_init)                                                                        \
    X(pthread_barrier_wait)                                                                        \
    X(pthread_clockjoin_np)                                                                        \
    X(pthread_cond_broadcast)                                                                      \
    X(pthread_cond_clockwait)                                                                      \
    X(pthread_cond_destroy)                                                                        \
    X(pthread_cond_init)                                                                           \
    X(pthread_cond_signal)                                                                         \
    X(pthread_cond_timedwait)                                                                      \
    X(pthread_cond_wait)                                                                           \
    X(pthread_join)                                                                                \
    X(pthread_mutex_clocklock)                                                                     \
    X(pthread_mutex_destroy)                                                                       \
    X(pthread_mutex_init)                                                                          \
    X(pthread_mutex_lock)                                                                          \
    X(pthread_mutex_timedlock)                                                                     \
    X(pthread_mutex_trylock)                                                                       \
    X(pthread_mutex_unlock)                                                                        \
    X(pthread_rwlock_clockrdlock)                                                                  \
    X(pthread_rwlock_clockwrlock)                                                                  \
    X(pthread_rwlock_destroy)                                                                      \
    X(pthread_rwlock_init)                                                                         \
    X(pthread_rwlock_rdlock)                                                                       \
    X(pthread_rwlock_timedrdlock)                                                                  \
    X(pthread_rwlock_timedwrlock)                                                                  \
    X(pthread_rwlock_tryrdlock)                                                                    \
    X(pthread_rwlock_trywrlock)                                                                    \
    X(pthread_rwlock_unlock)                                                                       \
    X(pthread_rwlock_wrlock)                                                                       \
    X(pthread_spin_destroy)                                                                        \
    X(pthread_spin_init)                                                                           \
    X(pthread_spin_lock)                                                                           \
    X(pthread_spin_trylock)                                                                        \
    X(pthread_spin_unlock)                                                                         \
    X(pthread_timedjoin_np)                                                                        \
    X(sem_clockwait)                                                                               \
    X(sem_destroy)                                                                                 \
    X(sem_init)                                                                                    \
    X(sem_post)                                                                                    \
    X(sem_timedwait)                                                                               \
    X(sem_trywait)                                                                                 \
    X(sem_wait)                                                                                    \
    X(sigsuspend)                                                                                  \
    X(sleep)                                                                                       \
    X(syscall)                                                                                     \
    X(thrd_join)                                                                                   \
    X(thrd_sleep)                                                                                  \
    X(usleep)                                                                                      \
    X(wait4)                                                                                       \
    X(waitid)                                                                                      \
    X(waitpid)

typedef struct {
#define DECLARE_POINTER(name) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
    REAL_FUNCTIONS(DECLARE_POINTER)
#undef DECLARE_POINTER
} RealFunctions;

extern RealFunctions real_functions __attribute__((visibility("hidden")));

/* For a hook that is called before the constructors have run. */
__attribute__((cold)) const RealFunctions *real_functions_find(void);

#define REAL(name) (real_functions.name ?: real_functions_find()->name)
