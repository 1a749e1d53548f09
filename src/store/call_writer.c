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

static void write_timing(StoreWriter *writer, const StoreTiming *row, const char *sql)
{
    PUT(store_writer_tables(writer, OPTIONAL_CALLS), sql, number(row->callee_id),
        amount(row->calls), amount(row->abandoned), amount(row->untimed), amount(row->total_ns),
        amount(row->least_ns), amount(row->most_ns), amount(row->probe_ns));
}

void store_writer_put_timing(StoreWriter *writer, const StoreTiming *row)
{
    write_timing(writer, row, "REPLACE INTO timings VALUES (?, ?, ?, ?, ?, ?, ?, ?)");
}

void store_writer_add_timing(StoreWriter *writer, const StoreTiming *row)
{
    write_timing(writer, row,
                 "INSERT INTO timings VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO UPDATE"
                 " SET calls = calls + ?2, abandoned = abandoned + ?3, untimed = untimed + ?4,"
                 " total_ns = total_ns + ?5, most_ns = max(most_ns, ?7),"
                 " least_ns = iif(calls = 0 OR (?2 > 0 AND ?6 < least_ns), ?6, least_ns),"
                 " probe_ns = probe_ns + round(1.0 * (?8 - probe_ns) * ?2 / max(calls + ?2, 1))");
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
