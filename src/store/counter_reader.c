/* The reader's part for counters.sql. */
#include "store/scan.h"
#include "store/watch_rows.h"

void scan_read_counter(Scan *scan)
{
    StoreCounter counter = {
        .id = scan_take_id(scan, COUNTERS),
        .name = scan_text_or(scan, 1, ""),
        .pmu = scan_text_or(scan, 2, NULL),
        .problem = scan_text_or(scan, 3, NULL),
        .count = scan_amount(scan, 4),
        .enabled_ns = scan_summand(scan, 5),
        .running_ns = scan_summand(scan, 6),
        .lost_samples = scan_summand(scan, 7),
        .is_sampled = scan_integer(scan, 8),
        .is_precise = scan_integer(scan, 9),
        .sees_kernel = scan_integer(scan, 10),
    };
    scan_add_up(scan, MAX(counter.count, 0));
    scan_require(scan, counter.id <= STORE_MOST_COUNTERS, "it has impossibly many counters");
    g_array_append_val(scan->source->rows[COUNTERS], counter);
}

int64_t scan_scale_count(Scan *scan, uint32_t counter_id, int64_t count)
{
    const StoreCounter *counter =
        &g_array_index(scan->source->rows[COUNTERS], StoreCounter, counter_id);
    __int128 scaled = count;
    if (store_counter_is_scaled(counter))
        scaled = (scaled * counter->enabled_ns + counter->running_ns / 2) / counter->running_ns;
    count = (int64_t)MIN(scaled, INT64_MAX);
    scan_add_up(scan, count);
    return count;
}

void scan_read_counter_total(Scan *scan)
{
    ResultCounterTotal total = {
        .counter_id = scan_reference(scan, 0, COUNTERS),
        .stack_id = scan_reference(scan, 1, STACKS),
        .thread_id = scan_optional_reference(scan, 2, THREADS),
        .samples = scan_summand(scan, 3),
    };
    total.count = scan_scale_count(scan, total.counter_id, scan_known_amount(scan, 4));
    if (total.counter_id && store_counter_is_of_writes(&g_array_index(
                                scan->source->rows[COUNTERS], StoreCounter, total.counter_id)))
        total.samples = total.count;
    g_array_append_val(scan->source->rows[COUNTER_TOTALS], total);
}
