/* Turns ranks' ticks into CLOCK_MONOTONIC, between readings of both clocks. So it follows a clock
 * that is being slewed, and yet keeps ticks in order and gives one tick the same time twice. */
#pragma once

#include <glib.h>

#include "record/timing/tick_clock.h"

typedef struct {
    TickClock clock;
    GArray *readings; /* TickMoment: the older, the sparser */
    TickMoment from;  /* the stretch that was last used */
    uint64_t ticks;
    double tick_ns;
} TickMap;

void tick_map_init(TickMap *map);
/* It takes no time, but is of no use before its first reading. */
void tick_map_begin(TickMap *map);
void tick_map_deinit(TickMap *map);

/* Takes a reading, and returns it. Only ticks before the latest have their final times. */
TickMoment tick_map_read(TickMap *map);

/* The rare part of what follows. */
int64_t tick_map_find_time_ns(TickMap *map, uint64_t tick);

static inline int64_t tick_map_time_ns(TickMap *map, uint64_t tick)
{
    uint64_t ticks = tick - map->from.tick;
    if (G_UNLIKELY(ticks >= map->ticks))
        return tick_map_find_time_ns(map, tick);
    return map->from.time_ns + (int64_t)((double)(int64_t)ticks * map->tick_ns);
}

int64_t tick_map_length_ns(const TickMap *map, uint64_t ticks);
