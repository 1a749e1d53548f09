/* The DWARF expressions that occur in call frame information. Async-signal-safe. */
#pragma once

#include "unwind/cursor.h"
#include "unwind/frame.h"

/* `initial` is pushed first, unless it is NULL. Fails on an operation that it does not know, a
 * register that `frame` does not know, or memory that `stack` cannot read. */
bool expression_evaluate(Cursor code, const FrameState *frame, StackReader *stack,
                         const uint64_t *initial, uint64_t *result);
