/* A block is a count and some columns of varints. Like stands beside like, and most values are
 * differences from a forecast, so that little but the clocks' own noise is left to store.
 *
 * Entries of one thread with one time form a moment. A thread that never waits reaches a moment as
 * much later as the CPU time that it holds, and that is the forecast for its time. */
#include "store/timeline.h"

#include "store/compress.h"
#include "store/varint.h"

enum {
    COLUMN_FLAGS,
    COLUMN_THREAD,
    COLUMN_STACK,
    COLUMN_SAMPLED_CPU,
    COLUMN_UNSAMPLED_CPU,
    COLUMN_TIME,
    COLUMNS
};

enum {
    FLAG_SAMPLE = 1,
    FLAG_ENDS_MOMENT = 2,
    FLAG_BIN = 4, /* times the entry's bin */
};

static int by_thread_and_time(const void *left, const void *right)
{
    const StoreSample *a = left, *b = right;
    if (a->thread_id != b->thread_id)
        return a->thread_id < b->thread_id ? -1 : 1;
    return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

static bool is_sorted(const GArray *entries)
{
    const StoreSample *all = (const StoreSample *)entries->data;
    for (unsigned i = 1; i < entries->len; i++)
        if (by_thread_and_time(&all[i - 1], &all[i]) > 0)
            return false;
    return true;
}

static void put(uint8_t **end, uint64_t value)
{
    *end += varint_encode(*end, value);
}

static void put_difference(uint8_t **end, uint64_t *last, uint64_t value)
{
    put(end, varint_zigzag(value - *last));
    *last = value;
}

/* Each column has room for all that it could get, since a check for each number costs the most. */
static void put_columns(uint8_t *ends[COLUMNS], const GArray *entries)
{
    put(&ends[0], entries->len);
    uint64_t thread = 0, tick = 0, sampled_ns = 0;
    for (unsigned i = 0; i < entries->len; i++) {
        const StoreSample *entry = &g_array_index(entries, StoreSample, i);
        bool ends_moment = i + 1 == entries->len || by_thread_and_time(entry, entry + 1) != 0;
        put(&ends[COLUMN_FLAGS], (entry->is_sample ? FLAG_SAMPLE : 0) |
                                     (ends_moment ? FLAG_ENDS_MOMENT : 0) | entry->bin * FLAG_BIN);
        put_difference(&ends[COLUMN_THREAD], &thread, entry->thread_id);
        put(&ends[COLUMN_STACK], entry->stack_id);
        if (entry->is_sample)
            put_difference(&ends[COLUMN_SAMPLED_CPU], &sampled_ns, entry->cpu_ns);
        else
            put(&ends[COLUMN_UNSAMPLED_CPU], entry->cpu_ns);
        tick += entry->cpu_ns / TIMELINE_TICK_NS;
        if (ends_moment)
            put_difference(&ends[COLUMN_TIME], &tick, entry->time_ns / TIMELINE_TICK_NS);
    }
}

TimelineBlock timeline_encode(GArray *entries)
{
    if (!is_sorted(entries))
        g_array_sort(entries, by_thread_and_time);
    TimelineBlock block = {INT64_MAX, 0};
    for (unsigned i = 0; i < entries->len; i++) {
        block.first_ns = MIN(block.first_ns, g_array_index(entries, StoreSample, i).time_ns);
        block.last_ns = MAX(block.last_ns, g_array_index(entries, StoreSample, i).time_ns);
    }

    GByteArray *columns[COLUMNS];
    uint8_t *ends[COLUMNS];
    for (int i = 0; i < COLUMNS; i++) {
        columns[i] =
            g_byte_array_set_size(g_byte_array_new(), (entries->len + 1) * VARINT_MAX_BYTES);
        ends[i] = columns[i]->data;
    }
    put_columns(ends, entries);
    for (int i = 0; i < COLUMNS; i++)
        g_byte_array_set_size(columns[i], (guint)(ends[i] - columns[i]->data));
    block.entries = store_compress(columns, COLUMNS);
    for (int i = 0; i < COLUMNS; i++)
        g_byte_array_unref(columns[i]);
    return block;
}

static void take_times(VarintCursor *cursor, const uint8_t *flags, StoreSample *entries,
                       size_t count)
{
    uint64_t tick = 0;
    size_t timed = 0;
    for (size_t i = 0; i < count; i++) {
        tick += entries[i].cpu_ns / TIMELINE_TICK_NS;
        if (!(flags[i] & FLAG_ENDS_MOMENT))
            continue;
        uint64_t ticks = varint_take_difference(cursor, &tick, INT64_MAX / TIMELINE_TICK_NS);
        while (timed <= i)
            entries[timed++].time_ns = (int64_t)ticks * TIMELINE_TICK_NS;
    }
    cursor->damaged |= timed < count;
}

static void take_columns(VarintCursor *cursor, StoreSample *entries, size_t count)
{
    g_autofree uint8_t *flags = g_malloc(count);
    for (size_t i = 0; i < count; i++) {
        flags[i] = varint_at_most(cursor, varint_take(cursor), STORE_BINS * FLAG_BIN - 1);
        entries[i].bin = flags[i] / FLAG_BIN;
        entries[i].is_sample = flags[i] & FLAG_SAMPLE;
    }
    uint64_t thread = 0, sampled_ns = 0;
    for (size_t i = 0; i < count; i++)
        entries[i].thread_id = varint_take_difference(cursor, &thread, UINT32_MAX);
    for (size_t i = 0; i < count; i++)
        entries[i].stack_id = varint_at_most(cursor, varint_take(cursor), UINT32_MAX);
    for (size_t i = 0; i < count; i++)
        if (entries[i].is_sample)
            entries[i].cpu_ns = (int64_t)varint_take_difference(cursor, &sampled_ns, INT64_MAX);
    for (size_t i = 0; i < count; i++)
        if (!entries[i].is_sample)
            entries[i].cpu_ns = (int64_t)varint_at_most(cursor, varint_take(cursor), INT64_MAX);
    take_times(cursor, flags, entries, count);
}

GArray *timeline_decode(const void *block, size_t size)
{
    size_t limit = (size_t)(TIMELINE_MAX_ENTRIES + 1) * COLUMNS * VARINT_MAX_BYTES;
    g_autoptr(GBytes) bytes = store_decompress(block, size, limit);
    if (!bytes)
        return NULL;
    VarintCursor cursor = {0};
    cursor.next = g_bytes_get_data(bytes, &cursor.left);
    size_t count = varint_at_most(&cursor, varint_take(&cursor), TIMELINE_MAX_ENTRIES);

    g_autoptr(GArray) entries = g_array_new(false, true, sizeof(StoreSample));
    g_array_set_size(entries, count);
    take_columns(&cursor, (StoreSample *)entries->data, count);
    return cursor.damaged || cursor.left > 0 ? NULL : g_steal_pointer(&entries);
}
