/* A result seen through a filter: what every view and export starts from. */
#pragma once

#include "analysis/filter.h"
#include "analysis/regions/presence.h"

/* The heap's measures have no samples. */
typedef struct {
    int64_t amount; /* in the unit of the measure */
    int64_t samples;
} Weight;

static inline void weight_add(Weight *sum, Weight more)
{
    sum->amount += more.amount;
    sum->samples += more.samples;
}

static inline bool weight_is_zero(Weight weight)
{
    return weight.amount == 0 && weight.samples == 0;
}

typedef struct {
    const Result *result;
    bool *matched[FILTER_KINDS]; /* by id; NULL where there is no such filter */
    bool *under_function;        /* by stack; NULL without a function filter */
    RegionPresence *presence;    /* NULL without a region filter */
    bool has_range;
    int64_t from_ns, to_ns;
    Measure measure;       /* a wait adds its time to a Weight, and counts as a sample */
    SourceOptions sources; /* the filter's, which must outlive the selection */
    Weight kept;
    Weight whole_run;
    Weight *by_thread;        /* the heap is no thread's */
    Weight *by_stack;         /* in that very stack */
    Weight *under_stack;      /* in it and all that it calls; stack 0 has everything */
    struct CodeAtlas **atlas; /* kept for code_atlas_of */
} Selection;

/* `result` must outlive the selection. An event that was not sampled is an error. */
Selection *selection_new(const Result *result, const Filter *filter, GError **error);
/* The same filters, with another measure. */
Selection *selection_reweigh(const Selection *selection, Measure measure, GError **error);
/* The same, without --region. */
Selection *selection_of_all_regions(const Selection *selection, GError **error);
/* The same, without the weight of the stacks that are `dropped`, by id. Threads keep theirs. */
Selection *selection_without(const Selection *selection, const bool *dropped);
void selection_free(Selection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_free)

/* Works out `under_stack` and `kept` from `by_stack`. An earlier `under_stack` is not freed. */
void selection_sum_upwards(Selection *selection);

bool selection_is_filtered(const Selection *selection);

/* Whether the filters go by the time of each sample and wait, so that no total will do. */
static inline bool selection_needs_times(const Selection *selection)
{
    return selection->has_range || selection->presence;
}

/* Whether --region lets through the thread's sample of that time, or its wait from then. */
static inline bool selection_admits_moment(const Selection *selection, uint32_t thread_id,
                                           int64_t time_ns)
{
    return !selection->presence || region_presence_holds(selection->presence, thread_id, time_ns);
}

/* Whether the thread and process filters, or the module filter, let this one through. */
bool selection_admits_thread(const Selection *selection, uint32_t thread_id);
bool selection_admits_module(const Selection *selection, uint32_t module_id);

/* Likewise for the process filter alone, and for the module and function filters. */
bool selection_admits_process(const Selection *selection, uint32_t process_id);
bool selection_admits_stack(const Selection *selection, uint32_t stack_id);

/* Whether all filters but the range and the region let through what this thread did in this stack.
 */
bool selection_admits(const Selection *selection, uint32_t thread_id, uint32_t stack_id);

/* Likewise, with the region. */
static inline bool selection_admits_at(const Selection *selection, uint32_t thread_id,
                                       uint32_t stack_id, int64_t time_ns)
{
    return selection_admits(selection, thread_id, stack_id) &&
           selection_admits_moment(selection, thread_id, time_ns);
}

/* Visits the CPU time that the filters keep, whatever the measure. A key may come repeatedly. */
typedef void SelectionCpuVisitor(uint32_t thread_id, uint32_t stack_id, Weight weight,
                                 void *context);
bool selection_visit_cpu_time(const Selection *selection, SelectionCpuVisitor *visit, void *context,
                              GError **error);

/* Visits what the filters keep of all counters, whatever the measure. Rows may repeat a key. */
typedef void SelectionEventVisitor(const ResultCounterTotal *row, void *context);
bool selection_visit_events(const Selection *selection, SelectionEventVisitor *visit, void *context,
                            GError **error);

/* The part of `amount`, spread evenly from `start_ns` to `end_ns`, that lies within the range. */
int64_t selection_clip(const Selection *selection, int64_t start_ns, int64_t end_ns,
                       int64_t amount);
