/* From registers and a way to read the stack, to the chain of calls. Both samplers use this. */
#pragma once

#include "unwind/detour.h"
#include "unwind/frame.h"
#include "unwind/rule.h"
#include "wire/interpreter.h"

enum {
    UNWIND_FRAME_LIMIT = 32768,
    UNWIND_RECENT_MODULES = 8,
};

typedef enum {
    UNWIND_COMPLETE,     /* reached the root of the thread or fiber */
    UNWIND_OUT_OF_STACK, /* the copy of the stack, or the room for frames, ran out */
    UNWIND_NO_RULE,      /* nothing proves who called the last frame */
} UnwindEnd;

typedef struct {
    size_t count;
    UnwindEnd end;
} UnwindResult;

/* Fails for an address that is not code. */
typedef bool UnwindFindModule(void *context, uint64_t address, UnwindModule *out);

/* One for each thread that walks stacks. Set the first five fields; the rest is working room. */
typedef struct {
    RuleCache *cache;
    UnwindFindModule *find_module;
    UnwindFindDetour *find_detour; /* NULL if the program has none */
    void *context;
    WireInterpreter interpreter;

    UnwindModule recent[UNWIND_RECENT_MODULES];
    size_t recent_count;
    CfiScratch scratch;
} Unwinder;

/* Walks one thread's stack into `frames`, innermost first. Async-signal-safe.
 * Stops at the first frame that it cannot prove, and says why in the result. */
UnwindResult unwind_stack(Unwinder *unwinder, const Registers *start, StackReader *stack,
                          CodeLocation *frames, size_t capacity);
