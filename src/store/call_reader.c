/* The reader's part for the tables of calls.sql. */
#include "store/scan.h"

void scan_read_call(Scan *scan)
{
    StoreCall call = {
        .process_id = scan_reference(scan, 0, PROCESSES),
        .caller_id = scan_integer(scan, 1) ? scan_location(scan, 1) : 0,
        .callee_id = scan_location(scan, 2),
        .calls = scan_summand(scan, 3),
    };
    g_array_append_val(scan->source->rows[CALLS], call);
}

void scan_read_coverage(Scan *scan)
{
    scan_take_id(scan, COVERAGE);
    StoreCoverage coverage = {
        .module_id = scan_index_of(scan->source, MODULES, scan_integer(scan, 0)),
        .functions = scan_summand(scan, 1),
        .patched = scan_summand(scan, 2),
        .problem = scan_text_or(scan, 3, NULL),
    };
    scan_require(scan, coverage.patched <= coverage.functions, "a number is out of range");
    if (coverage.module_id) /* A module gets its row only with its first location. */
        g_array_append_val(scan->source->rows[COVERAGE], coverage);
}

void scan_read_uncounted(Scan *scan)
{
    scan_take_id(scan, UNCOUNTED);
    StoreUncounted uncounted = {scan_location(scan, 0), scan_text_or(scan, 1, "")};
    g_array_append_val(scan->source->rows[UNCOUNTED], uncounted);
}

void scan_read_timing(Scan *scan)
{
    scan_take_id(scan, TIMINGS);
    StoreTiming timing = {
        .callee_id = scan_location(scan, 0),
        .calls = scan_summand(scan, 1),
        .abandoned = scan_summand(scan, 2),
        .untimed = scan_summand(scan, 3),
        .total_ns = scan_summand(scan, 4),
        .least_ns = scan_known_amount(scan, 5),
        .most_ns = scan_known_amount(scan, 6),
        .probe_ns = scan_known_amount(scan, 7),
    };
    g_array_append_val(scan->source->rows[TIMINGS], timing);
}

void scan_read_timing_bucket(Scan *scan)
{
    StoreTimingBucket bucket = {
        .callee_id = scan_location(scan, 0),
        .from_ns = scan_known_amount(scan, 1),
        .to_ns = scan_known_amount(scan, 2),
        .calls = scan_summand(scan, 3),
    };
    scan_require(scan, bucket.from_ns < bucket.to_ns, "a bucket has no width");
    g_array_append_val(scan->source->rows[TIMING_BUCKETS], bucket);
}
