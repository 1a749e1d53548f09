/* Steps through Go's code by its own table, and between the stacks that its runtime keeps. */
#pragma once

#include "unwind/frame.h"
#include "unwind/rule.h"

/* As rule_compile, in a module that has Go's table. Fails where that table is no help. */
bool go_rule(const UnwindModule *module, uint64_t address, bool in_call, Rule *out);

typedef struct {
    const UnwindModule *module;
    CodeLocation *frames; /* the last of them is that of `frame` */
    size_t capacity;
    size_t *count;
    StackReader *stack;
    FrameState *frame;
} GoWalk;

typedef enum {
    GO_STEP_FAILED,
    GO_STEP_TAKEN,
    GO_STEP_AT_ROOT,
} GoStep;

/* Follows a RULE_GO. It may take back the last frame, if that is no call of the program's, or add
 * the rest of the stack at once. */
GoStep go_step(const GoWalk *walk, Rule rule);
