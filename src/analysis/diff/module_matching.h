/* Which modules of different runs are builds of the same program or library. */
#pragma once

#include "analysis/diff/runs.h"

typedef struct {
    const char *name;     /* in the last run that has it */
    bool is_one_build;    /* so an address means the same in every run */
    bool is_partly_named; /* some runs have its functions' names, and some do not */
} CommonModule;

typedef struct {
    GArray *modules;   /* of CommonModule; the first is blank */
    GPtrArray *common; /* by run, an array: by module id, the index in `modules` */
} ModuleMatching;

ModuleMatching *module_matching_new(const Runs *runs);
void module_matching_free(ModuleMatching *matching);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ModuleMatching, module_matching_free)
