/* A benchmark's figures, as text or as a line of JSON. */
#pragma once

#include "timing/harness/figures.h"

typedef struct {
    const char *const *names; /* two; the second is NULL unless they were compared */
    const dwell_bench_options *settings;
    const Stopwatch *watch;
    const Figures *figures;
} Report;

void print_figures(const Report *report);

/* To stderr. */
void print_refusal(const char *name, const char *problem);
