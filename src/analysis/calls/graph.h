/* Who calls whom: the counts of -a calls, joined with the time of the sampled stacks. It also
 * serves a result without counts, where all of them are unknown. docs/call-graph.md has the rules.
 *
 * Time in Dwell's probes is in none of the figures but `probe_ns`. Whatever is not known, count or
 * time per call, is STORE_UNKNOWN. */
#pragma once

#include "analysis/tally.h"

typedef enum {
    /* An inlined function is a node, and makes the calls in its code: as in the `callers` view. */
    GRAPH_OF_SOURCE,
    /* Inlined code belongs to the function that holds it: as for gprof and callgrind. */
    GRAPH_OF_MACHINE_CODE,
} GraphGrain;

typedef enum {
    COUNTING_NONE,     /* nothing was counted in its module; or it is a stand-in */
    COUNTING_ALL,      /* every call, though its inlined copies make none */
    COUNTING_SOME,     /* only the calls into its module from a counted one */
    COUNTING_INLINED,  /* it was seen only inlined, so it is never called */
    COUNTING_LEFT_OUT, /* it could not be patched, or ran without a counted call */
} Counting;

typedef struct {
    bool is_shown; /* it has time or calls, and passes the filters */
    Counting counting;
    const char *reason; /* with COUNTING_LEFT_OUT */
    int64_t calls;
    int64_t recursive_calls; /* those of `calls` that it made itself */
    Tally time;
    /* From the time of the counted calls alone. A total is for a call that is not recursive. */
    int64_t self_per_call_ns;
    int64_t total_per_call_ns;
} GraphNode;

typedef struct {
    bool is_shown;
    bool is_inlined;    /* in all its samples, and it has no count */
    uint32_t caller_id; /* a function, or 0 for calls from an unknown place */
    uint32_t callee_id;
    int64_t calls;
    uint32_t site_frame; /* the innermost frame of the place that makes most calls, or 0 */
    Tally time;          /* the callee's, when called from this caller */
    int64_t total_per_call_ns;
} GraphArc;

typedef struct {
    const Result *result;
    GraphNode *nodes; /* by function id */
    GraphArc *arcs;   /* element 0 is blank; the others are in no order */
    uint32_t arc_count;
    int64_t calls;   /* all that were counted in the selected processes */
    int64_t time_ns; /* the selection's, without the probes' */
    int64_t probe_ns;
    GHashTable *arc_ids;
} CallGraph;

/* The selection's result must outlive it. */
CallGraph *call_graph_new(const Selection *selection, GraphGrain grain);
void call_graph_free(CallGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallGraph, call_graph_free)

/* "all", "some", "inlined", "left out" or "none". */
const char *counting_name(Counting counting);

/* By process, whether its counts belong to the selection. The caller frees the array. */
bool *counted_processes(const Selection *selection);

/* Whether the selection's time spans what the counts do: all threads and their whole lives. */
bool counts_span_selection(const Selection *selection);
