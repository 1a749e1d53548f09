/* How each function or stack changed, and which of them are the causes. */
#pragma once

#include "analysis/diff/noise.h"

typedef enum {
    BY_FUNCTION,
    BY_STACK,
} Grouping;

/* In the order of their listing. */
typedef enum {
    VERDICT_SLOWER,
    VERDICT_FASTER,
    VERDICT_MAYBE_SLOWER,
    VERDICT_MAYBE_FASTER,
    VERDICT_FOLLOWS, /* it changed, but other rows account for that: its callees, say */
    VERDICT_NOISE,
    VERDICTS,
} Verdict;

typedef struct {
    uint32_t key; /* its index in the matching, or its node */
    uint32_t function;
    Verdict verdict;
    Scope scope; /* the estimate that the verdict is about */
    Estimate estimates[SCOPES];
    double weight; /* orders the rows of one verdict */
} Change;

/* The Changes of all that has time, the most important first. */
GArray *changes_find(const DiffTree *tree, const Runs *runs, const Matching *matching,
                     const Drift *drift, Grouping grouping);

static inline const Change *change_at(const GArray *changes, unsigned index)
{
    return &g_array_index(changes, Change, index);
}

static inline const Estimate *change_estimate(const Change *change)
{
    return &change->estimates[change->scope];
}

unsigned changes_count(const GArray *changes, Verdict verdict);

/* "new" or "gone" if only one side has it, else NULL. */
const char *change_novelty(const Change *change);

/* As in JSON: "slower", "maybe-slower" and so on; for sizes and counts, "larger" and "smaller". */
const char *verdict_name(Verdict verdict, Measure measure);
