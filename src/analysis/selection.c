#include "analysis/selection.h"

#include "analysis/callers.h"
#include "analysis/code/atlas.h"
#include "analysis/hardware/event.h"
#include "analysis/heap/sites.h"
#include "analysis/timeless.h"
#include "analysis/waits/waiting.h"
#include "store/watch_rows.h"

static bool admits(const Selection *selection, FilterKind kind, uint32_t id)
{
    return !selection->matched[kind] || selection->matched[kind][id];
}

bool selection_admits_process(const Selection *selection, uint32_t process_id)
{
    return admits(selection, FILTER_PROCESS, process_id);
}

bool selection_admits_thread(const Selection *selection, uint32_t thread_id)
{
    return admits(selection, FILTER_THREAD, thread_id) &&
           admits(selection, FILTER_PROCESS, selection->result->threads[thread_id].process_id);
}

bool selection_admits_module(const Selection *selection, uint32_t module_id)
{
    return admits(selection, FILTER_MODULE, module_id);
}

bool selection_is_filtered(const Selection *selection)
{
    bool filtered = selection->has_range;
    for (int kind = 0; kind < FILTER_KINDS; kind++)
        filtered |= selection->matched[kind] != NULL;
    return filtered;
}

bool selection_admits_stack(const Selection *selection, uint32_t stack_id)
{
    const Result *result = selection->result;
    if (selection->under_function && !selection->under_function[stack_id])
        return false;
    if (!selection->matched[FILTER_MODULE])
        return true;
    uint32_t leaf = stack_leaf_function(result, stack_id);
    return selection_admits_module(selection, result->functions[leaf].module_id);
}

bool selection_admits(const Selection *selection, uint32_t thread_id, uint32_t stack_id)
{
    return selection_admits_thread(selection, thread_id) &&
           selection_admits_stack(selection, stack_id);
}

int64_t selection_clip(const Selection *selection, int64_t start_ns, int64_t end_ns, int64_t amount)
{
    if (start_ns == end_ns)
        return start_ns >= selection->from_ns && start_ns < selection->to_ns ? amount : 0;
    int64_t inside_ns = MIN(end_ns, selection->to_ns) - MAX(start_ns, selection->from_ns);
    return inside_ns > 0 ? (int64_t)((__int128)amount * inside_ns / (end_ns - start_ns)) : 0;
}

static void keep(Selection *selection, uint32_t thread_id, uint32_t stack_id, Weight weight)
{
    weight_add(&selection->by_thread[thread_id], weight);
    weight_add(&selection->by_stack[stack_id], weight);
}

static void sift_sample(const StoreSample *sample, void *context)
{
    Selection *selection = context;
    if (selection->measure == MEASURE_WALL && sample->bin == STORE_BIN_SPIN)
        return;
    if (selection_admits_at(selection, sample->thread_id, sample->stack_id, sample->time_ns))
        keep(selection, sample->thread_id, sample->stack_id,
             (Weight){sample->cpu_ns, sample->is_sample});
}

/* Both tables are ordered by stack and thread, and `next` keeps the place among the bins. */
static Weight without_spinning(const Result *result, const ResultTotal *total, uint32_t *next)
{
    int64_t cpu_ns = total->cpu_ns;
    for (; *next < result->bin_total_count; ++*next) {
        const ResultBinTotal *part = &result->bin_totals[*next];
        bool same_stack = part->stack_id == total->stack_id;
        if (part->stack_id > total->stack_id || (same_stack && part->thread_id > total->thread_id))
            break;
        if (same_stack && part->thread_id == total->thread_id && part->bin == STORE_BIN_SPIN)
            cpu_ns -= MIN(part->cpu_ns, cpu_ns);
    }
    if (cpu_ns == total->cpu_ns)
        return (Weight){cpu_ns, total->samples};
    return (Weight){cpu_ns, (int64_t)((__int128)total->samples * cpu_ns / total->cpu_ns)};
}

static bool gather_cpu_time(Selection *selection, GError **error)
{
    const Result *result = selection->result;
    for (uint32_t i = 1, next_bin = 1; i < result->total_count; i++) {
        const ResultTotal *total = &result->totals[i];
        Weight weight = selection->measure == MEASURE_WALL
                            ? without_spinning(result, total, &next_bin)
                            : (Weight){total->cpu_ns, total->samples};
        weight_add(&selection->whole_run, weight);
        if (!selection_needs_times(selection) &&
            selection_admits(selection, total->thread_id, total->stack_id))
            keep(selection, total->thread_id, total->stack_id, weight);
    }
    return !selection_needs_times(selection) ||
           result_visit_samples(result, selection->from_ns, selection->to_ns, sift_sample,
                                selection, error);
}

typedef struct {
    const Selection *selection;
    SelectionCpuVisitor *visit;
    void *context;
} CpuSieve;

static void sift_cpu_time(const StoreSample *sample, void *context)
{
    const CpuSieve *sieve = context;
    if (selection_admits_at(sieve->selection, sample->thread_id, sample->stack_id, sample->time_ns))
        sieve->visit(sample->thread_id, sample->stack_id,
                     (Weight){sample->cpu_ns, sample->is_sample}, sieve->context);
}

bool selection_visit_cpu_time(const Selection *selection, SelectionCpuVisitor *visit, void *context,
                              GError **error)
{
    const Result *result = selection->result;
    if (selection_needs_times(selection))
        return result_visit_samples(result, selection->from_ns, selection->to_ns, sift_cpu_time,
                                    &(CpuSieve){selection, visit, context}, error);
    for (uint32_t i = 1; i < result->total_count; i++) {
        const ResultTotal *total = &result->totals[i];
        if (selection_admits(selection, total->thread_id, total->stack_id))
            visit(total->thread_id, total->stack_id, (Weight){total->cpu_ns, total->samples},
                  context);
    }
    return true;
}

static bool gather_waits(Selection *selection, GError **error)
{
    const Result *result = selection->result;
    g_autoptr(GArray) waits = waiting_select(selection, error);
    for (unsigned i = 0; waits && i < waits->len; i++) {
        const WaitSum *sum = &g_array_index(waits, WaitSum, i);
        if (selection->measure == MEASURE_WALL || sum->idle == (selection->measure == MEASURE_IDLE))
            keep(selection, sum->total.thread_id, sum->total.stack_id,
                 (Weight){sum->total.wait_ns, sum->total.count});
    }
    for (uint32_t i = 1; i < result->wait_total_count; i++)
        weight_add(&selection->whole_run,
                   (Weight){result->wait_totals[i].wait_ns, result->wait_totals[i].count});
    return waits != NULL;
}

static void sift_site(const StoreHeapSite *site, const HeapSum *sum, void *context)
{
    Selection *selection = context;
    int64_t amount = heap_amount(sum, selection->measure);
    selection->whole_run.amount += amount;
    if (selection_admits_process(selection, site->process_id) &&
        selection_admits_stack(selection, site->stack_id))
        selection->by_stack[site->stack_id].amount += amount;
}

typedef struct {
    const Selection *selection;
    SelectionEventVisitor *visit;
    void *context;
} EventSieve;

static void sift_event(const EventSieve *sieve, const ResultCounterTotal *row)
{
    if (selection_admits(sieve->selection, row->thread_id, row->stack_id))
        sieve->visit(row, sieve->context);
}

static void sift_event_sample(const StoreCounterSample *sample, void *context)
{
    const EventSieve *sieve = context;
    if (!selection_admits_moment(sieve->selection, sample->thread_id, sample->time_ns))
        return;
    bool has_each =
        store_counter_is_of_writes(&sieve->selection->result->counters[sample->counter_id]);
    sift_event(sieve, &(ResultCounterTotal){sample->counter_id, sample->stack_id, sample->thread_id,
                                            has_each ? sample->count : 1, sample->count});
}

bool selection_visit_events(const Selection *selection, SelectionEventVisitor *visit, void *context,
                            GError **error)
{
    const Result *result = selection->result;
    EventSieve sieve = {selection, visit, context};
    if (selection_needs_times(selection) && result->counter_count > 1)
        return result_visit_counter_samples(result, selection->from_ns, selection->to_ns,
                                            sift_event_sample, &sieve, error);
    for (uint32_t i = 1; i < result->counter_total_count; i++)
        sift_event(&sieve, &result->counter_totals[i]);
    return true;
}

typedef struct {
    Selection *selection;
    const bool *counters; /* by id: those of the measure's event */
} EventScale;

static void keep_event(const ResultCounterTotal *row, void *context)
{
    const EventScale *scale = context;
    if (scale->counters[row->counter_id])
        keep(scale->selection, row->thread_id, row->stack_id, (Weight){row->count, row->samples});
}

static bool gather_events(Selection *selection, GError **error)
{
    const char *name = measure_name(selection->measure);
    g_autofree bool *counters = event_counters(selection->result, name, error);
    selection->whole_run = result_event(selection->result, name).sampled;
    return counters &&
           selection_visit_events(selection, keep_event, &(EventScale){selection, counters}, error);
}

static bool gather(Selection *selection, GError **error)
{
    Measure measure = selection->measure;
    if (measure_is_heap(measure)) {
        heap_visit_sites(selection, false, sift_site, selection);
        return true;
    }
    if (measure_is_event(measure))
        return gather_events(selection, error);
    bool weighs_cpu_time = measure == MEASURE_CPU || measure == MEASURE_WALL;
    return (!weighs_cpu_time || gather_cpu_time(selection, error)) &&
           (measure == MEASURE_CPU || gather_waits(selection, error));
}

void selection_sum_upwards(Selection *selection)
{
    const Result *result = selection->result;
    Weight *under = g_memdup2(selection->by_stack, result->stack_count * sizeof *under);
    for (uint32_t id = result->stack_count - 1; id > 0; id--)
        weight_add(&under[result->stacks[id].parent_id], under[id]);
    selection->under_stack = under;
    selection->kept = under[0];
}

/* Completes a selection that has its filters. */
static bool weigh(Selection *selection, GError **error)
{
    const Result *result = selection->result;
    selection->by_thread = g_new0(Weight, result->thread_count);
    selection->by_stack = g_new0(Weight, result->stack_count);
    if (selection->matched[FILTER_FUNCTION])
        selection->under_function = stacks_under(result, selection->matched[FILTER_FUNCTION]);
    if (!gather(selection, error))
        return false;
    selection_sum_upwards(selection);
    return true;
}

static Selection *of_range(const Result *result, int64_t from_ns, int64_t to_ns, Measure measure)
{
    Selection selection = {
        .result = result,
        .has_range = from_ns > 0 || to_ns != FILTER_NO_END,
        .from_ns = from_ns,
        .to_ns = to_ns,
        .measure = measure,
    };
    return g_memdup2(&selection, sizeof selection);
}

static void narrow_processes_to_ranks(Selection *selection)
{
    bool *of_ranks = g_steal_pointer(&selection->matched[FILTER_RANK]);
    if (!of_ranks)
        return;
    for (uint32_t id = 1; id < selection->result->process_count; id++)
        of_ranks[id] &= selection_admits_process(selection, id);
    g_free(selection->matched[FILTER_PROCESS]);
    selection->matched[FILTER_PROCESS] = of_ranks;
}

Selection *selection_new(const Result *result, const Filter *filter, GError **error)
{
    g_autoptr(Selection) selection =
        of_range(result, filter->from_ns, filter->to_ns, filter->measure);
    selection->sources = filter->sources;
    selection->atlas = g_rc_box_new0(CodeAtlas *);
    if (selection->has_range && !result_require_timeline(result, "--from and --to need", error))
        return NULL;
    for (int kind = 0; kind < FILTER_KINDS; kind++)
        if (filter->names[kind] &&
            !(selection->matched[kind] = filter_match(result, kind, filter->names[kind], error)))
            return NULL;
    narrow_processes_to_ranks(selection);
    const bool *regions = selection->matched[FILTER_REGION];
    if (regions && !(selection->presence = region_presence_new(result, regions, error)))
        return NULL;
    return weigh(selection, error) ? g_steal_pointer(&selection) : NULL;
}

static Selection *with_filters_of(const Selection *selection, Measure measure)
{
    const Result *result = selection->result;
    Selection *other = of_range(result, selection->from_ns, selection->to_ns, measure);
    other->sources = selection->sources;
    other->atlas = g_rc_box_acquire(selection->atlas);
    other->presence = region_presence_ref(selection->presence);
    for (int kind = 0; kind < FILTER_KINDS; kind++)
        other->matched[kind] =
            g_memdup2(selection->matched[kind], filter_row_count(result, kind) * sizeof(bool));
    return other;
}

Selection *selection_reweigh(const Selection *selection, Measure measure, GError **error)
{
    g_autoptr(Selection) other = with_filters_of(selection, measure);
    return weigh(other, error) ? g_steal_pointer(&other) : NULL;
}

Selection *selection_of_all_regions(const Selection *selection, GError **error)
{
    g_autoptr(Selection) other = with_filters_of(selection, selection->measure);
    g_clear_pointer(&other->matched[FILTER_REGION], g_free);
    g_clear_pointer(&other->presence, region_presence_unref);
    return weigh(other, error) ? g_steal_pointer(&other) : NULL;
}

Selection *selection_without(const Selection *selection, const bool *dropped)
{
    const Result *result = selection->result;
    Selection *rest = with_filters_of(selection, selection->measure);
    rest->whole_run = selection->whole_run;
    rest->under_function = g_memdup2(selection->under_function, result->stack_count * sizeof(bool));
    rest->by_thread = g_memdup2(selection->by_thread, result->thread_count * sizeof(Weight));
    rest->by_stack = g_new(Weight, result->stack_count);
    for (uint32_t id = 0; id < result->stack_count; id++)
        rest->by_stack[id] = dropped[id] ? (Weight){0} : selection->by_stack[id];
    selection_sum_upwards(rest);
    return rest;
}

static void clear_atlas(void *atlas)
{
    g_clear_pointer((CodeAtlas **)atlas, code_atlas_unref);
}

void selection_free(Selection *selection)
{
    if (!selection)
        return;
    for (int kind = 0; kind < FILTER_KINDS; kind++)
        g_free(selection->matched[kind]);
    region_presence_unref(selection->presence);
    g_rc_box_release_full(selection->atlas, clear_atlas);
    g_free(selection->under_function);
    g_free(selection->by_thread);
    g_free(selection->by_stack);
    g_free(selection->under_stack);
    g_free(selection);
}
