/* Writes the machine code of a file's stubs, and the patches that lead to them. */
#pragma once

#include "isa/imports.h"
#include "isa/windows.h"
#include "wire/plan.h"

typedef struct {
    const Survey *survey;
    const Layout *layout;
    const Imports *imports; /* or NULL */
    WireRoutine routine;
    uint32_t first_probe; /* the functions are numbered from here by index, and then the imports */
    GHashTable *timed;    /* a function's index -> its number for the timing probe; or NULL */
    bool counts_in_place; /* a function's stub calls the routine only for a pair that it misses */
} StubOrder;

/* A WirePlan, and the lists that it refers to. */
GBytes *stubs_write(const StubOrder *order);
