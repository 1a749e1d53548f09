/* Gives each thread of the program what sampling needs, and takes it away at the thread's end. */
#pragma once

#include "agent/agent.h"
#include "unwind/unwind.h"

enum {
    /* Roomy, because a handler of the program's that asks for an alternate stack, and has set up
     * none, runs here too. Pages that are never touched cost nothing. */
    THREAD_SIGNAL_STACK_SIZE = 256 * 1024,
};

typedef struct {
    CodeLocation frames[UNWIND_FRAME_LIMIT];
    char path[PATH_MAX];
    uint8_t signal_stack[THREAD_SIGNAL_STACK_SIZE];

    void *(*routine)(void *);
    int (*c11_routine)(void *);
    void *argument;
    bool inherits_block; /* of the sample signal, as the program sees it */

    int32_t tid;
    char name[WIRE_NAME_SIZE];
    uint64_t stack_top;
    uint64_t stack_size;
    stack_t declared_signal_stack; /* what the program is told while ours is in place */

    int timer; /* the kernel's id; -1 without one */
    uint64_t samples;
    uint32_t paced_ticks;
    int64_t rest_until_cpu_ns;
    Unwinder unwinder;
} AgentThread;

/* NULL in a thread that is not sampled. */
extern AGENT_THREAD_LOCAL AgentThread *current_thread;

bool threads_adopt_main(uint64_t stack_top);

/* Reads the calling thread's id and name again. Async-signal-safe. */
void thread_identify(void);
