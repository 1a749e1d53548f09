/* The agent's state in one process, and its way to the recorder.
 *
 * The agent lives inside someone's program. It holds no descriptor, starts no thread, prints
 * nothing and leaves errno alone. Where it cannot do a job, it leaves that job undone. */
#pragma once

#include <time.h>

#include "agent/syscalls.h"
#include "arch/arch.h"
#include "wire/channel.h"
#include "wire/preload.h"

/* Marks a function that stands in for the C library's. All else is hidden. */
#define AGENT_HOOK __attribute__((visibility("default")))

#define AGENT_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* On the path of every allocation or message, where a call would cost as much as the work. */
#define HOT static inline __attribute__((always_inline))

typedef struct {
    WireTicket ticket;
    WireChannel channel; /* `shared` is NULL in a process that has not joined a recording */
    int64_t period_ns;
    uint32_t analyses; /* WireAnalysis bits */
    uint32_t pid_namespace;
    int32_t pid;
} Agent;

extern Agent agent;

static inline bool agent_has_joined(void)
{
    return agent.channel.shared != NULL;
}

static inline bool agent_samples(void)
{
    return agent.analyses & WIRE_SAMPLING;
}

static inline bool agent_is_recording(void)
{
    return agent_has_joined() &&
           !atomic_load_explicit(&agent.channel.shared->closed, memory_order_relaxed);
}

/* False in a child that came about without fork's handlers, as after vfork. */
static inline bool agent_owns_process(void)
{
    return arch_syscall(SYS_getpid, 0, 0, 0, 0) == agent.pid;
}

int64_t agent_clock_ns(clockid_t clock);

/* A header that describes the calling thread, now. */
WireHeader agent_header(WireType type);

/* The same without the CPU clock, and so without a system call. */
WireHeader agent_header_at(WireType type, int64_t time_ns);

/* Tells the recorder of a program that the agent cannot follow into. */
void agent_note_obstacle(PreloadObstacle obstacle, const char *path);
