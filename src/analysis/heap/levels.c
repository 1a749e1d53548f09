#include "analysis/heap/levels.h"

#define SHORTEST_PART_NS 1000000

typedef struct {
    const Selection *selection;
    GArray *levels;
    int64_t *last_ns; /* by process; negative until it has a level */
} Reading;

static void keep_level(const StoreHeapLevel *level, void *context)
{
    Reading *reading = context;
    if (!selection_admits_process(reading->selection, level->process_id))
        return;
    g_array_append_vals(reading->levels, level, 1);
    reading->last_ns[level->process_id] = MAX(reading->last_ns[level->process_id], level->time_ns);
}

static int earliest_first(const void *left, const void *right)
{
    const StoreHeapLevel *a = left, *b = right;
    return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

GArray *heap_levels_read(const Selection *selection, GError **error)
{
    const Result *result = selection->result;
    g_autoptr(GArray) levels = g_array_new(false, false, sizeof(StoreHeapLevel));
    g_autofree int64_t *last_ns = g_new(int64_t, result->process_count);
    for (uint32_t id = 0; id < result->process_count; id++)
        last_ns[id] = STORE_UNKNOWN;
    if (!result_visit_heap_levels(result, 0, FILTER_NO_END, keep_level,
                                  &(Reading){selection, levels, last_ns}, error))
        return NULL;
    for (uint32_t id = 1; id < result->process_count; id++) {
        int64_t end_ns = result->processes[id].end_ns;
        if (last_ns[id] >= 0 && end_ns >= 0)
            g_array_append_vals(levels, &(StoreHeapLevel){MAX(end_ns, last_ns[id] + 1), id}, 1);
    }
    g_array_sort(levels, earliest_first);
    return g_steal_pointer(&levels);
}

/* The sum over the processes, as it moves through their levels. */
typedef struct {
    const StoreHeapLevel *next, *end;
    StoreHeapLevel *by_process;
    StoreHeapLevel sum;
    int64_t unknown_residents;
} Sweep;

static void count_level(Sweep *sweep, const StoreHeapLevel *level, int sign)
{
    sweep->sum.block_bytes += sign * level->block_bytes;
    sweep->sum.mapping_bytes += sign * level->mapping_bytes;
    sweep->sum.resident_bytes += sign * MAX(level->resident_bytes, 0);
    sweep->unknown_residents += level->resident_bytes < 0 ? sign : 0;
}

/* Gives the sum after all levels up to that time. */
static StoreHeapLevel advance(Sweep *sweep, int64_t time_ns)
{
    for (; sweep->next < sweep->end && sweep->next->time_ns <= time_ns; sweep->next++) {
        StoreHeapLevel *present = &sweep->by_process[sweep->next->process_id];
        count_level(sweep, present, -1);
        *present = *sweep->next;
        count_level(sweep, present, 1);
    }
    StoreHeapLevel sum = sweep->sum;
    if (sweep->unknown_residents > 0 || sum.resident_bytes == 0)
        sum.resident_bytes = STORE_UNKNOWN;
    return sum;
}

GArray *heap_levels_outline(const Selection *selection, const GArray *levels, unsigned count)
{
    const Result *result = selection->result;
    GArray *parts = g_array_new(false, false, sizeof(StoreHeapLevel));
    if (levels->len == 0)
        return parts;
    const StoreHeapLevel *all = (const StoreHeapLevel *)levels->data;
    g_autofree StoreHeapLevel *by_process = g_new0(StoreHeapLevel, result->process_count);
    Sweep sweep = {all, all + levels->len, by_process};
    int64_t end_ns = MIN(MAX(result->run.elapsed_ns, sweep.end[-1].time_ns), selection->to_ns);
    int64_t part_ns = MAX((end_ns - selection->from_ns - 1) / count + 1, SHORTEST_PART_NS);
    for (int64_t start_ns = selection->from_ns; start_ns < end_ns;) {
        int64_t next_ns = start_ns + MIN(part_ns, end_ns - start_ns);
        StoreHeapLevel most = advance(&sweep, start_ns);
        while (sweep.next < sweep.end && sweep.next->time_ns < next_ns) {
            StoreHeapLevel now = advance(&sweep, sweep.next->time_ns);
            int64_t resident_bytes = MAX(most.resident_bytes, now.resident_bytes);
            most = heap_level_bytes(&now) > heap_level_bytes(&most) ? now : most;
            most.resident_bytes = resident_bytes;
        }
        most.time_ns = start_ns;
        g_array_append_val(parts, most);
        start_ns = next_ns;
    }
    return parts;
}
