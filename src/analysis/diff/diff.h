/* Two sides' results, compared. */
#pragma once

#include "analysis/diff/regions.h"
#include "analysis/table.h"
#include "analysis/units.h"

typedef struct {
    Runs *runs;
    Matching *matching;
    DiffTree *tree;
    Drift *drift;
    Estimate whole;
    GArray *functions;   /* of Change */
    GArray *regions;     /* of RegionChange */
    GPtrArray *warnings; /* of strings */
} Diff;

/* As runs_open takes them. */
Diff *diff_new(char *const *const paths[SIDES], const Filter *filter, GError **error);
void diff_free(Diff *diff);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diff, diff_free)

/* The Changes of the tree's nodes. The caller frees the array. */
GArray *diff_stacks(const Diff *diff);

/* Slower, faster or noise. */
Verdict diff_whole_verdict(const Diff *diff);

/* The answer in one sentence, and what it rests on in a few. The caller frees them. */
char *diff_headline(const Diff *diff);
char *diff_grounds(const Diff *diff);

Figure figure_of_change(double fraction);              /* "+12%", "-0.4%" */
Figure figure_of_gain(Measure measure, double amount); /* "+120 ms" */
