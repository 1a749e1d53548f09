/* The results that a diff compares, each seen through the same filter. */
#pragma once

#include "analysis/selection.h"

typedef enum {
    BEFORE,
    AFTER,
    SIDES,
} Side;

typedef struct {
    Side side;
    Result *result;
    Selection *selection; /* empty if the filter names nothing in this run */
    Selection *backdrop;  /* the same range, without the other filters; NULL if there are none */
} Run;

/* Those before come first. */
typedef struct {
    Run *list;
    unsigned count;
    unsigned on_side[SIDES];
    Measure measure;
} Runs;

/* Each side's paths end with NULL, and must outlive the runs. A filter's name is an error only if
 * it matches in no run; one that a whole side lacks adds to `warnings`. */
Runs *runs_open(char *const *const paths[SIDES], const Filter *filter, GPtrArray *warnings,
                GError **error);
void runs_free(Runs *runs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Runs, runs_free)

static inline const Run *runs_first(const Runs *runs, Side side)
{
    return &runs->list[side == BEFORE ? 0 : runs->on_side[BEFORE]];
}

/* How many runs there are beyond one a side: all that can tell how much runs vary. */
static inline unsigned runs_repeats(const Runs *runs)
{
    return runs->count - SIDES;
}

/* Whether the figures are exact counts, with no repeated run to show that they vary. */
bool runs_are_noiseless(const Runs *runs);

/* Whether the measure is an event that the program's work decides, and not the machine. */
bool runs_count_steady_event(const Runs *runs);

/* Over all runs of the side. */
Weight runs_kept(const Runs *runs, Side side);

/* "before" or "after". */
const char *side_name(Side side);

/* Whether all know how many samples they rest on, as an imported one may not. */
bool runs_count_samples(const Runs *runs);

/* False if their callers were found in different ways, so that totals differ for the same work. */
bool runs_have_like_stacks(const Runs *runs);
