/* Which functions of different runs are the same, though rebuilt, moved or renumbered. */
#pragma once

#include "analysis/diff/runs.h"

typedef enum {
    POOL_NONE,
    POOL_UNNAMED, /* all unnamed code of a module whose builds differ */
    POOL_MODULE,  /* all of a module that has names in only some runs */
    POOL_KERNEL,  /* all of the kernel, if only some runs have its functions */
} Pool;

/* As the last run that has it describes it. */
typedef struct {
    const char *name;
    const char *module;
    const char *signature; /* this and `file` may be NULL */
    const char *file;
    uint32_t line;
    uint32_t module_index;
    Pool pool;
    bool is_stand_in;
} CommonFunction;

typedef struct {
    GArray *functions; /* of CommonFunction; the first is blank */
    GPtrArray *common; /* by run, an array: by function id, the index in `functions` */
    GStringChunk *strings;
} Matching;

/* `runs` must outlive it. */
Matching *matching_new(const Runs *runs);
void matching_free(Matching *matching);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Matching, matching_free)

static inline const CommonFunction *matching_function(const Matching *matching, uint32_t index)
{
    return &g_array_index(matching->functions, CommonFunction, index);
}
