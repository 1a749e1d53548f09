#include "store/region_writer.h"

#include <math.h>

#include "store/optional_tables.h"
#include "store/varint.h"

void store_writer_add_region(StoreWriter *writer, const StoreRegion *row)
{
    PUT(store_writer_tables(writer, OPTIONAL_REGIONS), "INSERT INTO regions VALUES (?, ?, ?, ?)",
        number(row->id), number_unless(row->parent_id, 0), number(row->kind), text(row->name));
}

static Value real(double value)
{
    return (Value){.is_real = true, .real = isfinite(value) ? value : 0};
}

void store_writer_put_region_total(StoreWriter *writer, const StoreRegionTotal *row)
{
    g_autoptr(GBytes) histogram =
        row->histogram_size ? g_bytes_new_static(row->histogram, row->histogram_size) : NULL;
    PUT(store_writer_tables(writer, OPTIONAL_REGIONS),
        "REPLACE INTO region_totals VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        number(row->id), number(row->region_id), number(row->thread_id), amount(row->count),
        amount(row->dropped), amount(row->unfinished), amount(row->unfinished_ns),
        amount(row->total_ns), amount(row->self_ns), amount(row->least_ns), amount(row->most_ns),
        amount(row->last_ns), real(row->last_value), real(row->least_value), real(row->most_value),
        real(row->mean_value), blob(histogram));
}

void store_writer_add_region_span(StoreWriter *writer, const StoreRegionSpan *row)
{
    StoreRegionSpan span = *row;
    span.value = real(span.value).real;
    activity_writer_add_plain(store_writer_activity(writer), EVENTS_REGION_SPANS, &span);
}

void store_writer_add_region_stay(StoreWriter *writer, const StoreRegionStay *row)
{
    activity_writer_add_plain(store_writer_activity(writer), EVENTS_REGION_STAYS, row);
}

GByteArray *region_buckets_pack(const StoreRegionBucket *buckets, size_t count)
{
    GByteArray *bytes = g_byte_array_new();
    for (size_t i = 0; i < count; i++) {
        varint_put(bytes, buckets[i].from_ns - (i > 0 ? buckets[i - 1].to_ns : 0));
        varint_put(bytes, buckets[i].to_ns - buckets[i].from_ns);
        varint_put(bytes, store_tame(buckets[i].count));
    }
    return bytes;
}
