/* The code that Dwell puts in a program's way, to count and time its calls. A walk passes through
 * it as if the program were at the place that it stands for. */
#pragma once

#include "unwind/module.h"

/* The innermost frame of a walk that began in Dwell's instructions. No code has this address. */
#define LOCATION_PROBE ((CodeLocation)1)

typedef enum {
    DETOUR_MOVED,      /* the program's instruction from `address`, in a new place */
    DETOUR_STUB,       /* Dwell's instructions, before the program's at `address` */
    DETOUR_TRAMPOLINE, /* Dwell's instructions, on the way to the return address `address` */
    DETOUR_ROUTINE,    /* Dwell's instructions, with an unwind table that leads to the program */
} DetourKind;

typedef struct {
    DetourKind kind;
    uint64_t address; /* at run time */
    uint32_t pushed;  /* bytes that the stack holds beyond what it would hold there */
} Detour;

/* `address` is that of an instruction or a return address, in `module`. */
typedef bool UnwindFindDetour(void *context, const UnwindModule *module, uint64_t address,
                              Detour *out);
