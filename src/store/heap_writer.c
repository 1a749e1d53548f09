/* The writer's part for the tables of heap.sql. */
#include "store/optional_tables.h"

void store_writer_put_heap_site(StoreWriter *writer, const StoreHeapSite *row)
{
    PUT(store_writer_tables(writer, OPTIONAL_HEAP),
        "REPLACE INTO heap_sites VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", number(row->process_id),
        number(row->stack_id), number(row->kind), amount(row->allocations),
        amount(row->allocated_bytes), amount(row->short_lived), amount(row->peak_bytes),
        amount(row->live_blocks), amount(row->live_bytes), number(row->is_runtime));
}

void store_writer_put_heap(StoreWriter *writer, const StoreHeap *row)
{
    PUT(store_writer_tables(writer, OPTIONAL_HEAP),
        "REPLACE INTO heaps VALUES (?, ?, ?, ?, ?, ?, ?, ?)", number(row->process_id),
        text(row->allocator), number(row->end), amount(row->peak_bytes), amount(row->peak_ns),
        amount(row->peak_error_bytes),
        row->peak_resident_bytes < 0 ? (Value){0} : amount(row->peak_resident_bytes),
        amount(row->untracked));
}

void store_writer_put_heap_size(StoreWriter *writer, const StoreHeapSize *row)
{
    int64_t from_bytes = store_tame(row->from_bytes);
    PUT(store_writer_tables(writer, OPTIONAL_HEAP),
        "REPLACE INTO heap_sizes VALUES (?, ?, ?, ?, ?)", number(row->process_id),
        number(from_bytes), number(MAX(store_tame(row->to_bytes), from_bytes + 1)),
        amount(row->allocations), amount(row->bytes));
}
