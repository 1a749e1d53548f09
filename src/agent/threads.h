/* Gives each thread of the program what sampling needs, and takes it away at the thread's end. */
#pragma once

#include "agent/agent.h"
#include "agent/signals.h"
#include "agent/walker.h"

typedef struct {
    uint8_t *signal_stack; /* up to this structure, in the same mapping */

    void *(*routine)(void *);
    int (*c11_routine)(void *);
    void *argument;
    SignalBits inherited_block;

    int32_t tid;
    char name[WIRE_NAME_SIZE];
    int32_t creator_tid;
    StackBounds stack;
    stack_t declared_signal_stack; /* what the program is told while ours is in place */

    int timer; /* the kernel's id; -1 without one */
    bool is_ending;
    bool stands_aside;
    bool has_no_pacer;
    uint64_t samples;
    uint32_t paced_ticks;
    int64_t rest_until_cpu_ns;
    uint64_t hook_walker_claim; /* the stack pointer of the hook that is using it, or 0 */
    Walker sample_walker;
    Walker hook_walker;
} AgentThread;

/* NULL in a thread that is not sampled. */
extern AGENT_THREAD_LOCAL AgentThread *current_thread;

bool threads_adopt_main(uint64_t stack_top);

/* Reads the calling thread's id and name again. Async-signal-safe. */
void thread_identify(void);

/* A record of the calling thread's start or end. */
WireThread thread_describe(WireType type);
