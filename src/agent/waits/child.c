/* Waits for child processes. */
#include <stdio.h>
#include <sys/wait.h>

#include "agent/next.h"
#include "agent/time64.h"
#include "agent/wait.h"

USES_NEXT(pclose)
USES_NEXT(waitid)
USES_NEXT(waitpid)

/* The body of a hook. `call` uses `options`, and is first made in a way that cannot block. */
#define REAP(options, call)                                                                        \
    if (((options)&WNOHANG) || !wait_is_wanted())                                                  \
        return (call);                                                                             \
    (options) |= WNOHANG;                                                                          \
    pid_t reaped = (call);                                                                         \
    if (reaped != 0)                                                                               \
        return reaped;                                                                             \
    (options) &= ~WNOHANG;                                                                         \
    Wait child = {WAIT_CHILD};                                                                     \
    wait_begin(&child);                                                                            \
    reaped = (call);                                                                               \
    wait_end(&child, outcome_of(reaped));                                                          \
    return reaped

static WaitOutcome outcome_of(pid_t reaped)
{
    return (WaitOutcome){.reaped_pid = reaped > 0 ? reaped : 0, .gave_up = reaped < 0};
}

static pid_t reap(pid_t pid, int *status, int options)
{
    REAP(options, NEXT(waitpid)(pid, status, options));
}

AGENT_HOOK pid_t wait(int *status)
{
    return reap(-1, status, 0);
}

AGENT_HOOK pid_t waitpid(pid_t pid, int *status, int options)
{
    return reap(pid, status, options);
}

#define USAGE_HOOKS(three, four)                                                                   \
    NEXT_HOOK(pid_t, four, (pid_t pid, int *status, int options, struct rusage *usage))            \
    {                                                                                              \
        REAP(options, NEXT(four)(pid, status, options, usage));                                    \
    }                                                                                              \
    AGENT_HOOK pid_t three(int *status, int options, struct rusage *usage);                        \
    pid_t three(int *status, int options, struct rusage *usage)                                    \
    {                                                                                              \
        REAP(options, NEXT(four)(-1, status, options, usage));                                     \
    }

USAGE_HOOKS(wait3, wait4)
TIME64_TWIN(USAGE_HOOKS(__wait3_time64, __wait4_time64))

AGENT_HOOK int waitid(idtype_t type, id_t id, siginfo_t *info, int options)
{
    if ((options & WNOHANG) || !wait_is_wanted())
        return NEXT(waitid)(type, id, info, options);
    Wait child = {WAIT_CHILD};
    wait_begin(&child);
    int result = NEXT(waitid)(type, id, info, options);
    wait_end(&child, outcome_of(result == 0 && info ? info->si_pid : result));
    return result;
}

AGENT_HOOK int pclose(FILE *stream)
{
    return WAIT_DURING(WAIT_CHILD, NEXT(pclose)(stream));
}
