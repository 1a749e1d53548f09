/* Whether two sides' times differ by more than noise. docs/diff.md gives the method. */
#pragma once

#include "analysis/diff/drift.h"

/* Of the whole, the least that a change must be for it to be marked. */
#define NOISE_LEAST_SHARE 0.005

typedef enum {
    CERTAINTY_NONE,
    CERTAINTY_MAYBE, /* beyond sampling noise, but perhaps not beyond that from run to run */
    CERTAINTY_SURE,
} Certainty;

typedef struct {
    double value[SIDES]; /* as measured; the mean of each side's runs */
    double change;       /* net of drift */
    double base;         /* what that is a change of */
    double margin;       /* the least change that would be sure */
    double hint;         /* the least that would be a maybe */
    double error;        /* the standard error of the change, as far as samples and runs show it */
    Certainty certainty;
} Estimate;

typedef struct {
    const Runs *runs;
    const Drift *drift;
    bool is_steady; /* see runs_count_steady_event */
    double whole;   /* that the filters keep, in a mean run */
    double least;   /* the least change that is marked */
    double grain;   /* the weight of a mean sample */
    double sure_score, maybe_score;
} Noise;

/* The standard score that a normal variable passes, either way, with the chance `risk`. */
double normal_score(double risk);

/* For judging `comparisons` times at once. */
Noise noise_new(const Runs *runs, const Drift *drift, unsigned comparisons);

/* From an array by run. Stand-ins such as [not sampled] are erratic. */
Estimate noise_judge(const Noise *noise, const Amount *by_run, bool is_erratic);

/* All that the filters keep, drift and all. It is never a maybe. */
Estimate noise_judge_whole(const Runs *runs, const Amount *by_run);

/* Likewise for elapsed times that were measured, not sampled. Drift is part of them. */
Noise noise_of_elapsed(const Runs *runs, unsigned comparisons);
Estimate noise_judge_elapsed(const Noise *noise, const Amount *by_run);

/* As a fraction of the time before; infinite if there was none. */
double estimate_change(const Estimate *estimate);

/* Likewise, the bar that it has passed, or else the lower one. */
double estimate_noise(const Estimate *estimate);
