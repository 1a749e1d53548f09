#include "store/region_reader.h"

#include <math.h>

#include "store/scan.h"
#include "store/varint.h"

void scan_read_region(Scan *scan)
{
    StoreRegion region = {
        .parent_id = scan_optional_reference(scan, 1, REGIONS),
        .kind = scan_choice(scan, 2, STORE_REGION_KINDS, "a region's kind is unknown"),
        .name = scan_text_or(scan, 3, ""),
    };
    region.id = scan_take_id(scan, REGIONS);
    g_array_append_val(scan->source->rows[REGIONS], region);
}

static StoreRegionBucket take_bucket(VarintCursor *cursor, int64_t after_ns)
{
    StoreRegionBucket bucket;
    bucket.from_ns = after_ns + (int64_t)varint_at_most(cursor, varint_take(cursor),
                                                        STORE_LARGEST_AMOUNT - after_ns);
    bucket.to_ns = bucket.from_ns + (int64_t)varint_at_most(cursor, varint_take(cursor),
                                                            STORE_LARGEST_AMOUNT - bucket.from_ns);
    bucket.count = (int64_t)varint_at_most(cursor, varint_take(cursor), STORE_LARGEST_AMOUNT);
    cursor->damaged |= bucket.from_ns == bucket.to_ns;
    return bucket;
}

static void read_histogram(Scan *scan, int column, StoreRegionTotal *total)
{
    const char *bytes = sqlite3_column_blob(scan->row, column);
    if (!bytes)
        return;
    total->histogram_size = sqlite3_column_bytes(scan->row, column);
    total->histogram =
        g_string_chunk_insert_len(scan->source->strings, bytes, (gssize)total->histogram_size);
    VarintCursor cursor = {total->histogram, total->histogram_size};
    for (StoreRegionBucket bucket = {0}; cursor.left > 0;) {
        bucket = take_bucket(&cursor, bucket.to_ns);
        scan_add_up(scan, bucket.count);
    }
    scan_require(scan, !cursor.damaged, "a region's histogram cannot be decoded");
}

static double finite_value(Scan *scan, int column)
{
    double value = sqlite3_column_double(scan->row, column);
    scan_require(scan, isfinite(value), "a number is out of range");
    return value;
}

void scan_read_region_total(Scan *scan)
{
    StoreRegionTotal total = {
        .id = scan_take_id(scan, REGION_TOTALS),
        .region_id = scan_reference(scan, 1, REGIONS),
        .thread_id = scan_reference(scan, 2, THREADS),
        .count = scan_summand(scan, 3),
        .dropped = scan_summand(scan, 4),
        .unfinished = scan_summand(scan, 5),
        .unfinished_ns = scan_summand(scan, 6),
        .total_ns = scan_summand(scan, 7),
        .self_ns = scan_summand(scan, 8),
        .least_ns = scan_known_amount(scan, 9),
        .most_ns = scan_known_amount(scan, 10),
        .last_ns = scan_known_amount(scan, 11),
        .last_value = finite_value(scan, 12),
        .least_value = finite_value(scan, 13),
        .most_value = finite_value(scan, 14),
        .mean_value = finite_value(scan, 15),
    };
    read_histogram(scan, 16, &total);
    g_array_append_val(scan->source->rows[REGION_TOTALS], total);
}

ResultRegions result_regions(const Result *result)
{
    const GArray *regions = result->source->rows[REGIONS];
    const GArray *totals = result->source->rows[REGION_TOTALS];
    return (ResultRegions){(const StoreRegion *)regions->data,
                           (const StoreRegionTotal *)totals->data, regions->len, totals->len};
}

void region_buckets_unpack(const StoreRegionTotal *total, GArray *buckets)
{
    VarintCursor cursor = {total->histogram, total->histogram_size};
    for (StoreRegionBucket bucket = {0}; cursor.left > 0;) {
        bucket = take_bucket(&cursor, bucket.to_ns);
        g_array_append_val(buckets, bucket);
    }
}

typedef struct {
    ResultRegionSpanVisitor *span;
    ResultRegionStayVisitor *stay;
    void *context;
} Visit;

static void hand_over_span(const void *row, void *context)
{
    const Visit *visit = context;
    if (isfinite(((const StoreRegionSpan *)row)->value))
        visit->span(row, visit->context);
}

static void hand_over_stay(const void *row, void *context)
{
    const Visit *visit = context;
    visit->stay(row, visit->context);
}

bool result_visit_region_spans(const Result *result, int64_t from_ns, int64_t to_ns,
                               ResultRegionSpanVisitor *visit, void *context, GError **error)
{
    return scan_visit_plain(result, EVENTS_REGION_SPANS, from_ns, to_ns, hand_over_span,
                            &(Visit){.span = visit, .context = context}, error);
}

bool result_visit_region_stays(const Result *result, int64_t from_ns, int64_t to_ns,
                               ResultRegionStayVisitor *visit, void *context, GError **error)
{
    return scan_visit_plain(result, EVENTS_REGION_STAYS, from_ns, to_ns, hand_over_stay,
                            &(Visit){.stay = visit, .context = context}, error);
}
