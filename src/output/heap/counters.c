#include "output/heap/counters.h"

#include "analysis/heap/levels.h"

#define MOST_COUNTS 2000

static void count(Trace *trace, int64_t time_ns, const char *name, int64_t bytes, int64_t last)
{
    if (bytes >= 0 && bytes != last)
        trace_count(trace, time_ns,
                    json_pack("{ssss s{sI}}", "cat", "memory", "name", name, "args", "bytes",
                              (json_int_t)bytes));
}

void trace_count_heap(Trace *trace, const Selection *selection, const GArray *levels)
{
    g_autoptr(GArray) outline = heap_levels_outline(selection, levels, MOST_COUNTS);
    StoreHeapLevel last = {.block_bytes = STORE_UNKNOWN, .resident_bytes = STORE_UNKNOWN};
    for (unsigned i = 0; i < outline->len; i++) {
        StoreHeapLevel now = g_array_index(outline, StoreHeapLevel, i);
        count(trace, now.time_ns, "Heap", now.block_bytes, last.block_bytes);
        count(trace, now.time_ns, "Mappings", now.mapping_bytes, last.mapping_bytes);
        count(trace, now.time_ns, "Resident", now.resident_bytes, last.resident_bytes);
        last = now;
    }
}
