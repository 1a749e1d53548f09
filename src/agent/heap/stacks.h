/* Finds the node of the calling thread's stack, at a fraction of the cost of unwinding it. */
#pragma once

#include "agent/heap/ledger.h"

/* A frame's registers during a call that it makes. */
typedef struct {
    uint64_t return_address; /* one that was read from the stack may be signed */
    uint64_t stack_pointer;
    uint64_t frame_pointer;
} Caller;

/* That of the function in which it is written. */
#define CALLER                                                                                     \
    ((Caller){(uint64_t)__builtin_return_address(0), (uint64_t)__builtin_dwarf_cfa(),              \
              *(const uint64_t *)__builtin_frame_address(0)})

/* At start-up. */
void stacks_begin(void);

/* From now on, an address may hold other code than it did. */
void stacks_expect_new_code(void);

/* WIRE_HEAP_NOWHERE if there is no room. */
WireHeapRef stacks_node(Ledger *ledger, const Caller *caller);
