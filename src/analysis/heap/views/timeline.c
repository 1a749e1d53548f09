#include "analysis/heap/caveats.h"
#include "analysis/heap/levels.h"
#include "analysis/view.h"

#define BRIEF_ROWS 20
#define USUAL_ROWS 1000
#define MOST_ROWS 100000

static const Column columns[] = {
    {"time_ns", COLUMN_TIME, "From", false},
    {"heap_bytes", COLUMN_BYTES, "Heap", false},
    {"mapping_bytes", COLUMN_BYTES, "Mappings", false},
    {"resident_bytes", COLUMN_BYTES, "Resident", false},
    {"share_of_highest", COLUMN_BAR, "Heap and mappings", false},
    {0},
};

static bool fill(const Query *query, Table *table, GError **error)
{
    const Selection *selection = query->selection;
    heap_warn(selection, HEAP_FILTERS_OF_PROCESSES | HEAP_FILTER_RANGE, table->warnings);
    g_autoptr(GArray) levels = heap_levels_read(selection, error);
    if (!levels)
        return false;
    unsigned count = query->brief ? BRIEF_ROWS
                     : query->top ? MIN(query->top, MOST_ROWS)
                                  : USUAL_ROWS;
    g_autoptr(GArray) outline = heap_levels_outline(selection, levels, count);
    const StoreHeapLevel *parts = (const StoreHeapLevel *)outline->data;
    int64_t highest = 0;
    for (unsigned i = 0; i < outline->len; i++)
        highest = MAX(highest, heap_level_bytes(&parts[i]));
    for (unsigned i = 0; i < outline->len; i++)
        TABLE_ADD(table, {.integer = parts[i].time_ns}, {.integer = parts[i].block_bytes},
                  {.integer = parts[i].mapping_bytes}, {.integer = parts[i].resident_bytes},
                  {.real = share_of(heap_level_bytes(&parts[i]), highest)});

    HeapCensus census = heap_census(selection);
    messages_add(table->notes, "A row has the most that was seen until the next; --top N gives N "
                               "rows. Resident memory includes code, stacks and freed blocks.");
    if (census.count > 1)
        messages_add(table->notes,
                     "These are sums over %s processes, in which shared pages are resident once "
                     "for each. --process picks one.",
                     units_count(census.count).text);
    if (census.largest->peak_bytes > highest && !selection->has_range)
        messages_add(table->notes, "The peak of %s, at %s, fell between two readings.",
                     units_bytes(census.largest->peak_bytes).text,
                     units_time(census.largest->peak_ns).text);
    return true;
}

const View view_heap_timeline = {
    .name = "heap-timeline",
    .purpose = "the heap, mappings and resident memory over time (-a heap)",
    .columns = columns,
    .basis = BASIS_HEAP,
    .fill = fill,
};
