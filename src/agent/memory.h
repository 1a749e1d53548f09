/* Reads the program's memory without ever faulting. Async-signal-safe. */
#pragma once

#include "unwind/frame.h"

bool memory_is_readable(uint64_t address);

/* Reads the thread's own stack directly, and any other (a fiber's, a signal handler's) after
 * asking the kernel about each page. */
typedef struct {
    StackReader reader;
    uint64_t readable_page;
} LiveStack;

void live_stack_init(LiveStack *stack, uint64_t stack_pointer, uint64_t top, uint64_t size);
