/* Unwinds a stopped thread where it stands, so that no depth and no other stack is out of reach. */
#pragma once

#include "record/account/tasks.h"
#include "record/ptrace/stop.h"
#include "unwind/unwind.h"

/* Working room. Free it with g_free. */
typedef struct LiveStack LiveStack;

LiveStack *live_stack_new(void);

/* The frames last until the next call. */
UnwindResult live_stack_unwind(LiveStack *stack, const Thread *thread, const Stop *stop,
                               CodeLocation **frames);
