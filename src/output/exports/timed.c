#include "output/exports/timed.h"

#include "analysis/hardware/event.h"
#include "analysis/timeless.h"
#include "analysis/waits/idleness.h"

typedef struct {
    const Selection *selection;
    TimedVisitor *visit;
    void *context;
} TimedSieve;

typedef struct {
    const Selection *selection;
    const Idleness *idleness; /* NULL to keep both kinds */
    ResultWaitVisitor *visit;
    void *context;
} WaitSieve;

static bool weighs_only_waits(const Selection *selection)
{
    return selection->measure == MEASURE_WAIT || selection->measure == MEASURE_IDLE;
}

/* In a sound result it has whatever is kept; the blocks of a damaged one may hold more. */
static bool has_weight_in(const Selection *selection, uint32_t stack_id)
{
    return !weight_is_zero(selection->by_stack[stack_id]);
}

bool timed_keeps_sample(const Selection *selection, const StoreSample *sample)
{
    if (weighs_only_waits(selection) ||
        (selection->measure == MEASURE_WALL && sample->bin == STORE_BIN_SPIN))
        return false;
    return selection_admits_at(selection, sample->thread_id, sample->stack_id, sample->time_ns) &&
           has_weight_in(selection, sample->stack_id);
}

static void sift_wait(const StoreWait *wait, void *context)
{
    const WaitSieve *sieve = context;
    if (!selection_admits_at(sieve->selection, wait->thread_id, wait->stack_id, wait->start_ns))
        return;
    if (!sieve->idleness ||
        wait_is_idle(sieve->idleness, wait->thread_id, wait->stack_id, wait->reason) ==
            (sieve->selection->measure == MEASURE_IDLE))
        sieve->visit(wait, sieve->context);
}

bool timed_visit_waits(const Selection *selection, ResultWaitVisitor *visit, void *context,
                       GError **error)
{
    g_autoptr(Idleness) idleness =
        weighs_only_waits(selection) ? idleness_new(selection->result) : NULL;
    return result_visit_waits(selection->result, selection->from_ns, selection->to_ns, sift_wait,
                              &(WaitSieve){selection, idleness, visit, context}, error);
}

static void pass_sample(const StoreSample *sample, void *context)
{
    const TimedSieve *sieve = context;
    Timed timed = {sample->time_ns,
                   {sample->cpu_ns, sample->is_sample},
                   NULL,
                   sample->thread_id,
                   sample->stack_id};
    if (timed_keeps_sample(sieve->selection, sample))
        sieve->visit(&timed, sieve->context);
}

static void pass_total(uint32_t thread_id, uint32_t stack_id, Weight weight, void *context)
{
    const TimedSieve *sieve = context;
    sieve->visit(&(Timed){0, weight, NULL, thread_id, stack_id}, sieve->context);
}

static void pass_wait(const StoreWait *wait, void *context)
{
    const TimedSieve *sieve = context;
    int64_t wait_ns = selection_clip(sieve->selection, wait->start_ns, wait->end_ns, wait->wait_ns);
    Timed timed = {MIN(wait->end_ns, sieve->selection->to_ns),
                   {wait_ns, wait->count},
                   wait->reason,
                   wait->thread_id,
                   wait->stack_id};
    if (has_weight_in(sieve->selection, wait->stack_id))
        sieve->visit(&timed, sieve->context);
}

typedef struct {
    TimedSieve sieve;
    const bool *counters; /* by id: those of the measure's event */
} EventSieve;

static void pass_event(const StoreCounterSample *sample, void *context)
{
    const EventSieve *events = context;
    const TimedSieve *sieve = &events->sieve;
    Timed timed = {sample->time_ns, {sample->count, 1}, NULL, sample->thread_id, sample->stack_id};
    if (events->counters[sample->counter_id] && has_weight_in(sieve->selection, sample->stack_id) &&
        selection_admits_at(sieve->selection, sample->thread_id, sample->stack_id, sample->time_ns))
        sieve->visit(&timed, sieve->context);
}

static bool visit_events(TimedSieve sieve, GError **error)
{
    const Selection *selection = sieve.selection;
    g_autofree bool *counters =
        event_counters(selection->result, measure_name(selection->measure), error);
    return counters &&
           result_visit_counter_samples(selection->result, selection->from_ns, selection->to_ns,
                                        pass_event, &(EventSieve){sieve, counters}, error);
}

bool timed_visit(const Selection *selection, TimedVisitor *visit, void *context, GError **error)
{
    if (measure_is_heap(selection->measure)) {
        for (uint32_t id = 1; id < selection->result->stack_count; id++)
            if (has_weight_in(selection, id))
                visit(&(Timed){.weight = selection->by_stack[id], .stack_id = id}, context);
        return true;
    }
    TimedSieve sieve = {selection, visit, context};
    if (measure_is_event(selection->measure))
        return visit_events(sieve, error);
    if (store_run_is_timeless(&selection->result->run) && !weighs_only_waits(selection))
        return selection_visit_cpu_time(selection, pass_total, &sieve, error);
    if (!weighs_only_waits(selection) &&
        !result_visit_samples(selection->result, selection->from_ns, selection->to_ns, pass_sample,
                              &sieve, error))
        return false;
    return selection->measure == MEASURE_CPU ||
           timed_visit_waits(selection, pass_wait, &sieve, error);
}

static void drop_array(void *array)
{
    if (array)
        g_array_unref(array);
}

GPtrArray *by_thread_new(const Result *result)
{
    GPtrArray *arrays = g_ptr_array_new_with_free_func(drop_array);
    g_ptr_array_set_size(arrays, (int)result->thread_count);
    return arrays;
}

void by_thread_add(GPtrArray *arrays, uint32_t thread_id, const void *element, unsigned size)
{
    if (!arrays->pdata[thread_id])
        arrays->pdata[thread_id] = g_array_new(false, false, size);
    g_array_append_vals(arrays->pdata[thread_id], element, 1);
}

static int earliest_first(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

void sort_by_time(GArray *array)
{
    if (array)
        g_array_sort(array, earliest_first);
}
