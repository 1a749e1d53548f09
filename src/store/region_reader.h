/* A result's regions. As in a Result, element 0 is blank, counts include it, and ids are indexes.
 */
#pragma once

#include "store/reader.h"
#include "store/region_rows.h"

typedef struct {
    const StoreRegion *regions; /* their names are never NULL */
    const StoreRegionTotal *totals;
    uint32_t region_count, total_count;
} ResultRegions;

ResultRegions result_regions(const Result *result);

/* Appends the total's StoreRegionBuckets, shortest first. Their counts may differ a little from
 * the total's, if its thread was at work or was killed. */
void region_buckets_unpack(const StoreRegionTotal *total, GArray *buckets);

/* These visit the rows that touch the range, whole. A thread's stays come in order of time. */
typedef void ResultRegionSpanVisitor(const StoreRegionSpan *span, void *context);
bool result_visit_region_spans(const Result *result, int64_t from_ns, int64_t to_ns,
                               ResultRegionSpanVisitor *visit, void *context, GError **error);

typedef void ResultRegionStayVisitor(const StoreRegionStay *stay, void *context);
bool result_visit_region_stays(const Result *result, int64_t from_ns, int64_t to_ns,
                               ResultRegionStayVisitor *visit, void *context, GError **error);
