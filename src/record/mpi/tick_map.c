#include "record/mpi/tick_map.h"

enum {
    READING_LIMIT = 1 << 14,
};

void tick_map_init(TickMap *map)
{
    *map = (TickMap){tick_clock_choose(), g_array_new(false, false, sizeof(TickMoment))};
    tick_map_read(map);
}

void tick_map_begin(TickMap *map)
{
    *map = (TickMap){tick_clock_begin(), g_array_new(false, false, sizeof(TickMoment))};
    g_array_append_val(map->readings, map->clock.first);
}

void tick_map_deinit(TickMap *map)
{
    g_array_unref(map->readings);
}

static void thin_out_older_half(GArray *readings)
{
    TickMoment *all = (TickMoment *)readings->data;
    guint kept = readings->len / 4;
    for (size_t i = 0; i < kept; i++)
        all[i] = all[2 * i];
    g_array_remove_range(readings, kept, kept);
}

TickMoment tick_map_read(TickMap *map)
{
    TickMoment now = tick_clock_refine(&map->clock);
    if (map->readings->len == READING_LIMIT)
        thin_out_older_half(map->readings);
    g_array_append_val(map->readings, now);
    return now;
}

/* The program may have scribbled any number. */
static int64_t scale(uint64_t ticks, double tick_ns)
{
    return (int64_t)CLAMP((double)ticks * tick_ns, 0, (double)(INT64_MAX / 4));
}

static void find_stretch(TickMap *map, uint64_t tick)
{
    const TickMoment *all = (const TickMoment *)map->readings->data;
    guint low = 0;
    guint high = map->readings->len;
    while (high - low > 1) {
        guint middle = (low + high) / 2;
        *(all[middle].tick <= tick ? &low : &high) = middle;
    }
    map->from = all[low];
    map->ticks = high < map->readings->len ? all[high].tick - all[low].tick : 0;
    map->tick_ns = map->ticks ? (double)(all[high].time_ns - all[low].time_ns) / (double)map->ticks
                              : map->clock.tick_ns;
}

int64_t tick_map_find_time_ns(TickMap *map, uint64_t tick)
{
    find_stretch(map, tick);
    return map->from.time_ns + scale(MAX(tick, map->from.tick) - map->from.tick, map->tick_ns);
}

int64_t tick_map_length_ns(const TickMap *map, uint64_t ticks)
{
    return scale(ticks, map->clock.tick_ns);
}
