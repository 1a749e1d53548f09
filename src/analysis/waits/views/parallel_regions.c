#include "analysis/waits/wait_cells.h"

static const Column columns[] = {
    {"function", COLUMN_FUNCTION, "Region", false},
    {"file", COLUMN_PATH, "Line", false},
    {"line", COLUMN_LINE, NULL, false},
    {"runs", COLUMN_COUNT, "Runs", false},
    {"elapsed_ns", COLUMN_TIME, "Elapsed", false},
    {"thread_ns", COLUMN_TIME, "Thread time", true},
    {"wait_ns", COLUMN_TIME, "Barrier wait", false},
    {"imbalance", COLUMN_SHARE, "Imbalance", false},
    {0},
};

static bool fill(const Query *query, Table *table, GError **error)
{
    const Result *result = query->selection->result;
    if (!waiting_require_calls(result, "threading", table->warnings))
        return true;
    g_autoptr(GArray) waits = waiting_select(query->selection, error);
    if (!waits)
        return false;
    g_autofree int64_t *wait_ns = g_new0(int64_t, result->object_count);
    for (unsigned i = 0; i < waits->len; i++) {
        const WaitSum *sum = &g_array_index(waits, WaitSum, i);
        wait_ns[sum->total.object_id] += sum->idle ? 0 : sum->total.wait_ns;
    }

    bool filtered = selection_is_filtered(query->selection);
    for (uint32_t id = 1; id < result->object_count; id++) {
        const StoreObject *region = &result->objects[id];
        if (!g_str_equal(region->kind, "omp-barrier") || (filtered && wait_ns[id] == 0))
            continue;
        uint32_t frame = caller_frame(result, region->origin_stack_id);
        TABLE_ADD(table, FRAME_CELLS(result, frame), {.integer = region->runs},
                  {.integer = region->elapsed_ns}, {.integer = region->thread_ns},
                  {.integer = wait_ns[id]},
                  {.real = share_of(wait_ns[id], filtered ? STORE_UNKNOWN : region->thread_ns)});
    }
    table_sort(table, "wait_ns", "elapsed_ns");
    if (filtered)
        messages_add(table->notes, "The filters apply only to the barrier wait.");
    else if (table->rows->len > 0)
        messages_add(table->notes, "Imbalance is the share of the threads' time in the region that "
                                   "they spent at its barriers.");
    else
        messages_add(table->notes, "No OpenMP parallel region was seen.");
    return true;
}

const View view_parallel_regions = {
    .name = "parallel-regions",
    .purpose = "time and imbalance of each OpenMP region (-a threading)",
    .columns = columns,
    .basis = BASIS_WAITS,
    .fill = fill,
};
