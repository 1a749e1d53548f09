#include "analysis/heap/caveats.h"
#include "analysis/mpi/ranks.h"
#include "analysis/view.h"

static const Column columns[] = {
    {"pid", COLUMN_ID, "PID", false},
    {"name", COLUMN_TEXT, "Process", false},
    {"peak_bytes", COLUMN_BYTES, "Peak", false},
    {"peak_ns", COLUMN_TIME, "At", true},
    {"peak_error_bytes", COLUMN_BYTES, NULL, false},
    {"peak_resident_bytes", COLUMN_BYTES, "Resident", false},
    {"allocated_bytes", COLUMN_BYTES, "Allocated", true},
    {"allocations", COLUMN_COUNT, "Allocations", false},
    {"short_lived", COLUMN_COUNT, NULL, false},
    {"leaked_bytes", COLUMN_BYTES, "Leaked", false},
    {"held_bytes", COLUMN_BYTES, "Held", false},
    {"runtime_bytes", COLUMN_BYTES, NULL, false},
    {"untracked", COLUMN_COUNT, NULL, false},
    {"end", COLUMN_TEXT, "End", false},
    {"allocator", COLUMN_TEXT, "Allocator", true},
    {"rank", COLUMN_ID, "Rank", false},
    {0},
};

static const char *const end_names[STORE_HEAP_ENDS] = {
    [STORE_HEAP_RUNNING] = "running",
    [STORE_HEAP_KILLED] = "killed",
    [STORE_HEAP_REPLACED] = "exec",
    [STORE_HEAP_EXITED] = "exited",
};

static void add_to_process(const StoreHeapSite *site, const HeapSum *sum, void *by_process)
{
    heap_sum_add((HeapSum *)by_process + site->process_id, sum);
}

static bool fill(const Query *query, Table *table, G_GNUC_UNUSED GError **error)
{
    const Selection *selection = query->selection;
    const Result *result = selection->result;
    heap_warn(selection, HEAP_FILTERS_OF_PROCESSES, table->warnings);
    g_autofree HeapSum *by_process = g_new0(HeapSum, result->process_count);
    heap_visit_sites(selection, false, add_to_process, by_process);
    g_autofree const StoreRank **ranks = ranks_by_process(result);
    for (uint32_t i = 1; i < result->heap_count; i++) {
        const StoreHeap *heap = &result->heaps[i];
        const StoreProcess *process = &result->processes[heap->process_id];
        const HeapSum *sum = &by_process[heap->process_id];
        bool can_hold = heap->end == STORE_HEAP_RUNNING || heap->end == STORE_HEAP_KILLED;
        if (selection_admits_process(selection, heap->process_id))
            TABLE_ADD(
                table, {.integer = process->pid}, {.text = process->name},
                {.integer = heap->peak_bytes}, {.integer = heap->peak_ns},
                {.integer = heap->peak_error_bytes}, {.integer = heap->peak_resident_bytes},
                {.integer = sum->allocated_bytes}, {.integer = sum->allocations},
                {.integer = sum->short_lived},
                {.integer = heap->end == STORE_HEAP_EXITED ? sum->leaked_bytes : STORE_UNKNOWN},
                {.integer = can_hold ? sum->held_bytes : STORE_UNKNOWN},
                {.integer = sum->runtime_bytes}, {.integer = heap->untracked},
                {.text = end_names[heap->end]}, {.text = heap->allocator},
                {.integer = rank_number(ranks[heap->process_id])});
    }
    table_sort(table, "peak_bytes", "allocated_bytes");
    return true;
}

const View view_heap_processes = {
    .name = "heap-processes",
    .purpose = "each process's peak, allocations and leaks (-a heap)",
    .columns = columns,
    .basis = BASIS_HEAP,
    .fill = fill,
};
