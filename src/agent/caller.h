#pragma once

#include <stdint.h>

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
