/* Turns a thread's tallies and events into rows. */
#include "record/clock.h"
#include "record/regions/state.h"
#include "store/format.h"
#include "store/region_writer.h"

enum {
    /* Events come half as often after each so many, so that a result grows ever more slowly. */
    SPANS_PER_DOUBLING = 250000,
};

struct RegionTally {
    uint32_t cell;
    RegionTally *parent;
    RegionKind kind;
    const char *name;
    StoreRegionTotal row; /* as last written */
    int64_t kept_spans;
    uint64_t last_span_tick;
    int64_t children_ns;
};

static int64_t tame(uint64_t amount)
{
    return store_tame((int64_t)amount);
}

static const char *read_name(Regions *regions, const WireRegionTally *wire, RegionKind kind)
{
    char name[REGION_NAME_SIZE + sizeof "..."] = "";
    memcpy(name, wire->name, REGION_NAME_SIZE);
    if (strlen(name) == REGION_NAME_SIZE) {
        char *cut = g_utf8_find_prev_char(name, name + REGION_NAME_SIZE) ?: name;
        g_strlcpy(MAX(cut, name + REGION_NAME_SIZE - 4), "...", sizeof "...");
    }
    return g_string_chunk_insert_const(
        regions->text, *name || kind == REGION_STRAY_END ? name : STORE_UNNAMED_REGION);
}

static uint32_t intern_region(Regions *regions, const RegionTally *tally)
{
    StoreRegion region = {.parent_id = tally->parent ? tally->parent->row.region_id : 0,
                          .kind = (StoreRegionKind)tally->kind};
    g_autofree char *key = g_strdup_printf("%u %u %s", region.parent_id, region.kind, tally->name);
    region.id = GPOINTER_TO_UINT(g_hash_table_lookup(regions->region_ids, key));
    if (region.id)
        return region.id;
    region.id = g_hash_table_size(regions->region_ids) + 1;
    g_hash_table_insert(regions->region_ids, g_steal_pointer(&key), GUINT_TO_POINTER(region.id));
    Batch *batch = regions->profile->batch;
    region.name = g_string_chunk_insert(batch->text, tally->name);
    g_array_append_val(batch->regions.regions, region);
    return region.id;
}

static RegionTally *known_tally(const RegionSeat *seat, uint32_t cell)
{
    return g_hash_table_lookup(seat->tallies_by_cell, GUINT_TO_POINTER(cell));
}

static void learn_tallies(Regions *regions, RegionSeat *seat)
{
    const WireRegionCell *cells = regions->area->cells;
    GPtrArray *all = seat->tallies;
    uint32_t cell = all->len
                        ? cells[((RegionTally *)all->pdata[all->len - 1])->cell].tally.next_made
                        : seat->wire->first_made;
    for (; cell > 0 && cell < REGION_CELL_LIMIT && !known_tally(seat, cell);
         cell = cells[cell].tally.next_made) {
        const WireRegionTally *wire = &cells[cell].tally;
        RegionTally *tally = g_new0(RegionTally, 1);
        tally->cell = cell;
        tally->parent = known_tally(seat, wire->parent);
        tally->kind = wire->kind % STORE_REGION_KINDS;
        tally->name = read_name(regions, wire, tally->kind);
        tally->row.region_id = intern_region(regions, tally);
        g_ptr_array_add(all, tally);
        g_hash_table_insert(seat->tallies_by_cell, GUINT_TO_POINTER(cell), tally);
    }
}

static RegionTally *tally_of(Regions *regions, RegionSeat *seat, uint32_t cell)
{
    if (cell && !known_tally(seat, cell))
        learn_tallies(regions, seat);
    return known_tally(seat, cell);
}

uint32_t totals_region_id(Regions *regions, RegionSeat *seat, uint32_t cell)
{
    const RegionTally *tally = tally_of(regions, seat, cell);
    return tally ? tally->row.region_id : 0;
}

static int64_t result_time(Regions *regions, uint64_t tick)
{
    return profile_time(regions->profile, stays_time_of(regions, tick));
}

static void add_span(Regions *regions, RegionSeat *seat, const RegionTally *tally,
                     WireRegionEntry event)
{
    bool has_length = tally->kind == REGION_NESTED || tally->kind == REGION_FRAME;
    int64_t start_ns = result_time(regions, has_length ? event.start_tick : event.end_tick);
    int64_t end_ns = result_time(regions, event.end_tick);
    /* CPUs' counters may differ by a little. */
    StoreRegionSpan span = {MIN(start_ns, end_ns), end_ns, .region_id = tally->row.region_id,
                            .value = has_length ? 0 : event.value};
    g_array_append_val(seat->spans, span);
    if (++regions->spans_kept % SPANS_PER_DOUBLING == 0)
        regions->area->event_interval_ns = NS_PER_MS
                                           << MIN(regions->spans_kept / SPANS_PER_DOUBLING, 16);
}

static void keep_event(Regions *regions, RegionSeat *seat, RegionTally *tally,
                       WireRegionEntry event)
{
    if (tally->kind == REGION_COUNTER && event.end_tick <= tally->last_span_tick)
        return;
    tally->last_span_tick = event.end_tick;
    tally->kept_spans++;
    add_span(regions, seat, tally, event);
}

void totals_take_event(Regions *regions, RegionSeat *seat, const WireRegionEntry *event)
{
    RegionTally *tally = tally_of(regions, seat, event->tally);
    if (tally)
        keep_event(regions, seat, tally, *event);
}

static void read_histogram(const Regions *regions, const WireRegionTally *wire,
                           StoreRegionTotal *row)
{
    g_autoptr(GArray) buckets = g_array_new(false, false, sizeof(StoreRegionBucket));
    for (uint32_t octave = 0; octave < REGION_OCTAVES; octave++) {
        uint32_t cell = wire->octaves[octave] % REGION_CELL_LIMIT;
        for (uint32_t place = 0; cell && place < 1 << REGION_BUCKET_BITS; place++) {
            uint32_t number = octave << REGION_BUCKET_BITS | place;
            StoreRegionBucket bucket = {region_bucket_start_ns(number),
                                        region_bucket_start_ns(number + 1),
                                        tame(regions->area->cells[cell].buckets[place])};
            if (bucket.count > 0)
                g_array_append_val(buckets, bucket);
        }
    }
    g_autoptr(GByteArray) bytes =
        region_buckets_pack((const StoreRegionBucket *)buckets->data, buckets->len);
    row->histogram_size = bytes->len;
    if (bytes->len > 0)
        row->histogram = g_string_chunk_insert_len(regions->profile->batch->text,
                                                   (char *)bytes->data, bytes->len);
    row->least_ns = tame(wire->least_ns);
    row->most_ns = tame(wire->most_ns);
}

/* A counter's last value is always kept, since it holds from then on. */
static void read_values(Regions *regions, RegionSeat *seat, RegionTally *tally,
                        StoreRegionTotal *row)
{
    const WireRegionTally *wire = &regions->area->cells[tally->cell].tally;
    WireRegionEntry last = {{.value = wire->last_value}, wire->start_tick};
    keep_event(regions, seat, tally, last);
    row->last_ns = result_time(regions, last.end_tick);
    row->last_value = last.value;
    row->least_value = wire->least_value;
    row->most_value = wire->most_value;
    row->mean_value =
        CLAMP(wire->value_sum / (double)row->count, row->least_value, row->most_value);
}

static StoreRegionTotal read_times(const Regions *regions, RegionTally *tally, RegionMoment now)
{
    const WireRegionTally *wire = &regions->area->cells[tally->cell].tally;
    StoreRegionTotal row = {tally->row.id, tally->row.region_id, .count = tame(wire->count)};
    row.total_ns = tame(wire->total_ns);
    if (wire->is_open)
        row.unfinished_ns =
            tame(region_length_ns(wire->start_reading, now.reading, regions->area->tick_scale));
    row.unfinished = row.unfinished_ns > 0;
    row.total_ns += row.unfinished_ns;
    row.self_ns = MAX(row.total_ns - tally->children_ns, 0);
    row.dropped = MAX(row.count - tally->kept_spans, 0);
    tally->children_ns = 0;
    if (tally->parent)
        tally->parent->children_ns = store_tame(tally->parent->children_ns + row.total_ns);
    return row;
}

static void put_total(Regions *regions, RegionSeat *seat, RegionTally *tally, StoreRegionTotal row)
{
    const StoreRegionTotal *old = &tally->row;
    if (row.count == old->count && row.total_ns == old->total_ns && row.self_ns == old->self_ns &&
        row.dropped == old->dropped && row.unfinished == old->unfinished)
        return;
    if (tally->kind == REGION_COUNTER)
        read_values(regions, seat, tally, &row);
    else if (tally->kind == REGION_STRAY_END)
        regions->stray_ends = store_tame(regions->stray_ends + row.count - old->count);
    else
        read_histogram(regions, &regions->area->cells[tally->cell].tally, &row);
    row.id = row.id ?: ++regions->totals_made;
    row.thread_id = seat->thread_id;
    row.dropped = MAX(row.count - tally->kept_spans, 0);
    tally->row = row;
    g_array_append_val(regions->profile->batch->regions.totals, row);
}

void totals_settle(Regions *regions, RegionSeat *seat, RegionMoment now, bool is_final)
{
    learn_tallies(regions, seat);
    for (guint i = seat->tallies->len; i-- > 0;) {
        RegionTally *tally = seat->tallies->pdata[i];
        put_total(regions, seat, tally, read_times(regions, tally, now));
        if (!is_final || !tally->row.unfinished)
            continue;
        uint64_t start_tick = regions->area->cells[tally->cell].tally.start_tick;
        add_span(regions, seat, tally, (WireRegionEntry){{start_tick}, now.tick});
        if (seat->has_ended && regions->left_open.count++ == 0)
            regions->left_open.example = tally->name;
    }
    for (guint i = 0; i < seat->spans->len; i++)
        g_array_index(seat->spans, StoreRegionSpan, i).thread_id = seat->thread_id;
    g_array_append_vals(regions->profile->batch->regions.spans, seat->spans->data,
                        seat->spans->len);
    g_array_set_size(seat->spans, 0);
}

static void free_cell(WireRegionArea *area, uint32_t cell)
{
    memset(&area->cells[cell], 0, sizeof area->cells[cell]);
    region_cell_free(area, cell);
}

void totals_free_cells(Regions *regions, const RegionSeat *seat)
{
    for (guint i = 0; i < seat->tallies->len; i++) {
        uint32_t cell = ((const RegionTally *)seat->tallies->pdata[i])->cell;
        for (uint32_t octave = 0; octave < REGION_OCTAVES; octave++) {
            uint32_t buckets = regions->area->cells[cell].tally.octaves[octave] % REGION_CELL_LIMIT;
            if (buckets)
                free_cell(regions->area, buckets);
        }
        free_cell(regions->area, cell);
    }
}
