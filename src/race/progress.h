/* A line on stderr that says how far a race is, if that is a terminal. */
#pragma once

#include "race/rounds.h"

typedef struct {
    int64_t drawn_ns; /* 0 while there is no line */
} ProgressBar;

/* Call between runs, so that drawing is no part of any. */
void progress_bar_show(ProgressBar *bar, const RaceProgress *progress);
void progress_bar_clear(ProgressBar *bar);
