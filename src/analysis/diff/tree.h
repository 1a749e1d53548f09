/* The stacks of all runs, merged into one call tree. A function's calls to itself are left out,
 * so that stacks match whatever the depth of a recursion. */
#pragma once

#include "analysis/diff/matching.h"

typedef struct {
    uint32_t function; /* an index into the matching */
    uint32_t parent;   /* a lower index */
    uint32_t depth;
    bool is_outermost; /* none of its callers is the same function */
} DiffNode;

/* In one run, and in the unit of the measure. */
typedef struct {
    double value;
    double variance; /* from sampling alone */
} Amount;

typedef enum {
    SELF,
    TOTAL,
    SCOPES,
} Scope;

/* The amounts of some nodes or functions, in every run. */
typedef struct {
    Amount *cells[SCOPES];
    uint32_t count;
    unsigned runs;
} Amounts;

/* Node 0 is no function: it is the parent of the roots. */
typedef struct {
    DiffNode *nodes;
    uint32_t count;
    Amounts amounts;
    GArray *inlined; /* of uint32_t: functions that were counted into a caller; see inlining.h */
} DiffTree;

/* Of the runs' selections, or of their backdrops. */
DiffTree *diff_tree_new(const Runs *runs, const Matching *matching, bool of_backdrops,
                        GError **error);
void diff_tree_free(DiffTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DiffTree, diff_tree_free)

Amounts amounts_new(uint32_t count, unsigned runs);
void amounts_clear(Amounts *amounts);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Amounts, amounts_clear)

/* An array by run. */
static inline Amount *amounts_at(const Amounts *amounts, Scope scope, uint32_t index)
{
    return amounts->cells[scope] + (size_t)index * amounts->runs;
}

/* Adds one array by run to another. */
void amounts_add(Amount *sum, const Amount *more, unsigned runs);

/* The mean time of a side, from an array by run. */
double amounts_mean(const Amount *by_run, const Runs *runs, Side side);
