/* The code that a stack runs through, and how a frame names a place in it. */
#pragma once

#include "unwind/eh_frame.h"
#include "unwind/go_table.h"

/* One executable mapping. Code that has no file, such as a JIT compiler's, may come a page at a
 * time. It has a range and, if they can be had, its bytes. */
typedef struct {
    uint64_t start;
    uint64_t end;
    uint64_t bias; /* run-time address minus link-time address */
    uint32_t id;   /* the same for the same file, never for another; 0 without a file */
    Span code;
    EhFrame eh_frame;
    const GoTable *go; /* or NULL */
    uint64_t entry;    /* the file's entry point, at link time */
    bool is_agent;
} UnwindModule;

/* A module id with a link-time address or, for module 0, a run-time address. In a caller, the
 * address is that of the call's last byte, so that it belongs to the right function and line. */
typedef uint64_t CodeLocation;

#define LOCATION_IN_MODULE (1ULL << 63)
#define LOCATION_ADDRESS_BITS 40
#define LOCATION_ADDRESS_MASK ((1ULL << LOCATION_ADDRESS_BITS) - 1)
#define LOCATION_MODULE_LIMIT (1U << 23)

static inline CodeLocation location_make(uint32_t module_id, uint64_t address)
{
    if (module_id == 0)
        return address & ~LOCATION_IN_MODULE;
    return LOCATION_IN_MODULE | (uint64_t)module_id << LOCATION_ADDRESS_BITS |
           (address & LOCATION_ADDRESS_MASK);
}

static inline uint32_t location_module(CodeLocation location)
{
    if (!(location & LOCATION_IN_MODULE))
        return 0;
    return (location >> LOCATION_ADDRESS_BITS) & (LOCATION_MODULE_LIMIT - 1);
}

static inline uint64_t location_address(CodeLocation location)
{
    return location & LOCATION_IN_MODULE ? location & LOCATION_ADDRESS_MASK : location;
}
