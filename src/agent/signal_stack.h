/* Samples are taken on an alternate signal stack, so that a thread with little stack left does not
 * overflow. The program does not see it, and may replace it with one of its own. */
#pragma once

#include "agent/threads.h"

void signal_stack_install(AgentThread *thread);

/* Fails if the thread is running on the stack, which must then stay. */
bool signal_stack_remove(AgentThread *thread);

/* Puts whichever of ours and the program's is not in place there, so that what a handler has left
 * on the other stays whole. Fails if the thread is on that, or if the program has none that will
 * do. */
bool signal_stack_swap(AgentThread *thread);
