/* The factor by which most of a program differs between runs, as when the machine is slower. */
#pragma once

#include "analysis/diff/tree.h"

typedef struct {
    double *scales;  /* by run: what its times are multiplied by to take the drift out */
    double factor;   /* from before to after */
    bool is_removed; /* false if it is too great for noise, and so counts as a change */
    double spread;   /* the standard deviation of the relative difference of two runs of a side */
    double whole;    /* of a mean run */
} Drift;

/* Only CPU time has a common drift: for other measures the factor is 1. */
Drift *drift_new(const DiffTree *tree, const Runs *runs, const Matching *matching);
void drift_free(Drift *drift);
