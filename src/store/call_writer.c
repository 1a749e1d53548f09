/* The writer's part for the tables of calls.sql. */
#include "store/optional_tables.h"

void store_writer_add_call(StoreWriter *writer, const StoreCall *row)
{
    PUT(store_writer_tables(writer, OPTIONAL_CALLS),
        "INSERT INTO calls VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET calls = calls + ?4",
        number(row->process_id), number(row->caller_id), number(row->callee_id),
        amount(row->calls));
}

void store_writer_put_coverage(StoreWriter *writer, const StoreCoverage *row)
{
    PUT(store_writer_tables(writer, OPTIONAL_CALLS), "REPLACE INTO coverage VALUES (?, ?, ?, ?)",
        number(row->module_id), amount(row->functions), amount(MIN(row->patched, row->functions)),
        text(row->problem));
}

void store_writer_put_uncounted(StoreWriter *writer, const StoreUncounted *row)
{
    PUT(store_writer_tables(writer, OPTIONAL_CALLS), "REPLACE INTO uncounted VALUES (?, ?)",
        number(row->callee_id), text(row->reason));
}

void store_writer_put_timing(StoreWriter *writer, const StoreTiming *row)
{
    PUT(store_writer_tables(writer, OPTIONAL_CALLS),
        "REPLACE INTO timings VALUES (?, ?, ?, ?, ?, ?, ?, ?)", number(row->callee_id),
        amount(row->calls), amount(row->abandoned), amount(row->untimed), amount(row->total_ns),
        amount(row->least_ns), amount(row->most_ns), amount(row->probe_ns));
}

void store_writer_add_timing_bucket(StoreWriter *writer, const StoreTimingBucket *row)
{
    int64_t from_ns = store_tame(row->from_ns);
    PUT(store_writer_tables(writer, OPTIONAL_CALLS),
        "INSERT INTO timing_buckets VALUES (?1, ?2, ?3, ?4)"
        " ON CONFLICT DO UPDATE SET calls = calls + ?4",
        number(row->callee_id), number(from_ns), number(MAX(store_tame(row->to_ns), from_ns + 1)),
        amount(row->calls));
}
