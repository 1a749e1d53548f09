/* What the steps of stall_explain share. */
#pragma once

#include "analysis/stall/waits.h"

typedef struct {
    Waits waits;
    StallVerdict verdict;
    /* These are by rank. Stuck ones are surely so if any is; otherwise, but for the doubts. */
    bool *is_stuck;
    bool *is_cause;
} Inquiry;

/* Each marks the causes, and returns the headline, which the caller frees. */
char *inquiry_trace_deadlock(Inquiry *inquiry);
char *inquiry_trace_delay(Inquiry *inquiry);

void inquiry_tell_stories(const Inquiry *inquiry, Stall *stall);

/* What follows "which", for one rank or for several that are not waiting: "has died". */
const char *standing_phrase(Standing standing, bool is_plural);
