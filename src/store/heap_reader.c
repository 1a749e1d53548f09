/* The reader's part for the tables of heap.sql. */
#include "store/scan.h"

void scan_read_heap_site(Scan *scan)
{
    StoreHeapSite site = {
        .process_id = scan_reference(scan, 0, PROCESSES),
        .stack_id = scan_reference(scan, 1, STACKS),
        .kind = scan_choice(scan, 2, STORE_HEAP_KINDS, "a kind of allocation is unknown"),
        .allocations = scan_summand(scan, 3),
        .allocated_bytes = scan_summand(scan, 4),
        .short_lived = scan_summand(scan, 5),
        .peak_bytes = scan_summand(scan, 6),
        .live_blocks = scan_summand(scan, 7),
        .live_bytes = scan_summand(scan, 8),
        .is_runtime = scan_integer(scan, 9),
    };
    g_array_append_val(scan->source->rows[HEAP_SITES], site);
}

void scan_read_heap(Scan *scan)
{
    scan_take_id(scan, HEAPS);
    StoreHeap heap = {
        .process_id = scan_reference(scan, 0, PROCESSES),
        .allocator = scan_text_or(scan, 1, NULL),
        .end = scan_choice(scan, 2, STORE_HEAP_ENDS, "how a process ended is unknown"),
        .peak_bytes = scan_summand(scan, 3),
        .peak_ns = scan_known_amount(scan, 4),
        .peak_error_bytes = scan_summand(scan, 5),
        .peak_resident_bytes = scan_amount(scan, 6),
        .untracked = scan_summand(scan, 7),
    };
    scan_add_up(scan, MAX(heap.peak_resident_bytes, 0));
    g_array_append_val(scan->source->rows[HEAPS], heap);
}

void scan_read_heap_size(Scan *scan)
{
    StoreHeapSize size = {
        .process_id = scan_reference(scan, 0, PROCESSES),
        .from_bytes = scan_known_amount(scan, 1),
        .to_bytes = scan_known_amount(scan, 2),
        .allocations = scan_summand(scan, 3),
        .bytes = scan_summand(scan, 4),
    };
    scan_require(scan, size.from_bytes < size.to_bytes, "a bucket has no width");
    g_array_append_val(scan->source->rows[HEAP_SIZES], size);
}
