/* The views of this analysis, for view.c. */
#pragma once

#define EACH_CALLS_VIEW(DO)                                                                        \
    DO(calls) DO(flat) DO(call_graph) DO(uncounted) DO(timings) DO(timing_histogram)
