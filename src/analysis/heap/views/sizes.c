#include "analysis/heap/caveats.h"
#include "analysis/view.h"

static const Column columns[] = {
    {"from_bytes", COLUMN_BYTES, "From", false},
    {"to_bytes", COLUMN_BYTES, "Below", false},
    {"allocations", COLUMN_COUNT, "Allocations", false},
    {"allocations_share", COLUMN_BAR, "Share of allocations", false},
    {"allocated_bytes", COLUMN_BYTES, "Allocated", false},
    {"allocated_share", COLUMN_BAR, "Share of bytes", true},
    {0},
};

static int smallest_first(const void *left, const void *right)
{
    const StoreHeapSize *a = left, *b = right;
    return (a->from_bytes > b->from_bytes) - (a->from_bytes < b->from_bytes);
}

/* A brief text has a row for each power of two, however finely the recorder divides them. */
static bool shares_row(const Query *query, const StoreHeapSize *row, const StoreHeapSize *next)
{
    return row->from_bytes == next->from_bytes ||
           (query->brief && g_bit_storage(row->from_bytes) == g_bit_storage(next->from_bytes));
}

static bool fill(const Query *query, Table *table, G_GNUC_UNUSED GError **error)
{
    const Selection *selection = query->selection;
    const Result *result = selection->result;
    heap_warn(selection, HEAP_FILTERS_OF_PROCESSES, table->warnings);
    g_autoptr(GArray) kept = g_array_new(false, false, sizeof(StoreHeapSize));
    int64_t allocations = 0, bytes = 0;
    for (uint32_t i = 1; i < result->heap_size_count; i++) {
        const StoreHeapSize *size = &result->heap_sizes[i];
        if (!selection_admits_process(selection, size->process_id) || size->allocations == 0)
            continue;
        g_array_append_vals(kept, size, 1);
        allocations += size->allocations;
        bytes += size->bytes;
    }
    g_array_sort(kept, smallest_first);
    const StoreHeapSize *sizes = (const StoreHeapSize *)kept->data;
    for (unsigned i = 0; i < kept->len;) {
        StoreHeapSize row = sizes[i++];
        for (; i < kept->len && shares_row(query, &row, &sizes[i]); i++) {
            row.to_bytes = MAX(row.to_bytes, sizes[i].to_bytes);
            row.allocations += sizes[i].allocations;
            row.bytes += sizes[i].bytes;
        }
        TABLE_ADD(table, {.integer = row.from_bytes}, {.integer = row.to_bytes},
                  {.integer = row.allocations}, {.real = share_of(row.allocations, allocations)},
                  {.integer = row.bytes}, {.real = share_of(row.bytes, bytes)});
    }
    if (allocations > 0)
        messages_add(table->notes, "%s allocations, of %s on average. Sizes are those asked for.",
                     units_count(allocations).text, units_bytes(bytes / allocations).text);
    return true;
}

const View view_heap_sizes = {
    .name = "heap-sizes",
    .purpose = "how many allocations there were of each size (-a heap)",
    .columns = columns,
    .basis = BASIS_HEAP,
    .fill = fill,
};
