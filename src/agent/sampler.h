/* Takes samples. A thread starts on a timer of its own CPU clock, which the kernel checks only at
 * its tick. Where perf events are allowed, the recorder soon sends the signal instead, at the rate
 * asked. Neither source fires during a system call, so none is ever interrupted. */
#pragma once

#include "agent/threads.h"

void sampler_start(AgentThread *thread);
void sampler_stop_timer(AgentThread *thread);

/* While the calling thread has a signal of the program's pending, it must get none of ours. */
void sampler_step_aside(void);
void sampler_resume(void);

/* Whether a sample signal came from one of the two sources, and not from the program's world. */
bool sampler_owns(const siginfo_t *info);

/* The handler's work for such a signal. */
void sampler_take(const siginfo_t *info, const ucontext_t *context);
