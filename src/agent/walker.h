/* Walks the calling thread's own stack. Async-signal-safe. */
#pragma once

#include <limits.h>

#include "unwind/unwind.h"

typedef struct {
    uint64_t top;
    uint64_t size;
} StackBounds;

/* Zeroed memory is ready for use. */
typedef struct {
    Unwinder unwinder;
    char path[PATH_MAX];
    CodeLocation frames[UNWIND_FRAME_LIMIT];
} Walker;

UnwindResult walker_walk(Walker *walker, const Registers *start, StackBounds bounds);

/* What the instructions say of a call in generated code; RULE_NONE anywhere else. */
Rule walker_generated_rule(Walker *walker, uint64_t return_address);
