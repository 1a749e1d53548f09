/* A row that another refers to must come no later than in the same commit. */
#pragma once

#include "store/region_rows.h"
#include "store/writer.h"

void store_writer_add_region(StoreWriter *writer, const StoreRegion *row);
void store_writer_put_region_total(StoreWriter *writer, const StoreRegionTotal *row);
void store_writer_add_region_span(StoreWriter *writer, const StoreRegionSpan *row);
void store_writer_add_region_stay(StoreWriter *writer, const StoreRegionStay *row);

/* A total's histogram. The buckets come shortest first, and do not overlap. */
GByteArray *region_buckets_pack(const StoreRegionBucket *buckets, size_t count);
