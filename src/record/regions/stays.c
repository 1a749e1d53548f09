/* Finds the region that a thread was in at a given time.
 *
 * A thread logs only those stays that are long enough to hold a sample, since taking one holds it
 * up. So its log lasts, however many regions it passes through, and is searched only when needed.
 */
#include "record/clock.h"
#include "record/regions/state.h"

/* A program may have scribbled on a tick, so one from the future is taken as the present. */
int64_t stays_time_of(Regions *regions, uint64_t tick)
{
    int64_t time_ns = tick_map_time_ns(&regions->ticks, tick);
    int64_t latest_ns = tick <= regions->now.tick ? time_ns : clock_now_ns();
    return MIN(time_ns, latest_ns);
}

uint64_t stays_tick_at(Regions *regions, int64_t time_ns)
{
    double tick_ns = regions->ticks.clock.tick_ns;
    time_ns = MAX(time_ns, regions->ticks.clock.first.time_ns);
    uint64_t guess =
        regions->now.tick + (int64_t)((double)(time_ns - regions->now.time_ns) / tick_ns);
    return guess +
           (int64_t)((double)(time_ns - tick_map_time_ns(&regions->ticks, guess)) / tick_ns);
}

static WireRegionEntry stay_number(const Regions *regions, const RegionSeat *seat, uint64_t number)
{
    return regions->area->entries[seat->rings.stays + number % seat->rings.stay_size];
}

static uint64_t oldest_stay(const RegionSeat *seat, uint64_t written)
{
    return written >= seat->rings.stay_size ? written - seat->rings.stay_size + 1 : 0;
}

/* Between two logged stays, the nearer is taken. Returns false if the log has been overwritten. */
static bool find_tally(const Regions *regions, const RegionSeat *seat, uint64_t tick,
                       uint32_t *cell)
{
    WireRegionEntry next = {.tally = seat->wire->current};
    next.start_tick = seat->wire->since_tick;
    uint64_t written = seat->wire->stays_written;
    *cell = next.tally;
    if (tick >= next.start_tick)
        return true;

    uint64_t low = oldest_stay(seat, written);
    for (uint64_t high = written; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (stay_number(regions, seat, middle).end_tick < tick)
            low = middle + 1;
        else
            high = middle;
    }
    next = low < written ? stay_number(regions, seat, low) : next;
    *cell = next.tally;
    if (tick < next.start_tick && low > 0) {
        WireRegionEntry previous = stay_number(regions, seat, --low);
        if (tick - previous.end_tick < next.start_tick - tick)
            *cell = previous.tally;
    }
    atomic_thread_fence(memory_order_acquire);
    return low >= oldest_stay(seat, seat->wire->stays_written);
}

void stays_flush(const Regions *regions, RegionSeat *seat)
{
    StoreRegionStay *stay = &seat->stay;
    if (stay->start_ns == stay->end_ns)
        return;
    if (stay->region_id)
        g_array_append_val(regions->profile->batch->regions.stays, *stay);
    seat->placed_until_ns = stay->start_ns = stay->end_ns;
}

/* The start of a wait may be told after a later sample. */
static void extend_stay(const Regions *regions, RegionSeat *seat, uint32_t region_id, int64_t ns)
{
    StoreRegionStay *stay = &seat->stay;
    int64_t start_ns = ns - ns % STORE_STAY_TICK_NS, end_ns = start_ns + STORE_STAY_TICK_NS;
    if (start_ns < seat->placed_until_ns)
        return;
    if (region_id == stay->region_id && stay->start_ns < stay->end_ns) {
        stay->start_ns = MIN(stay->start_ns, start_ns);
        stay->end_ns = MAX(stay->end_ns, end_ns);
    } else if (start_ns >= stay->end_ns) {
        stays_flush(regions, seat);
        *stay = (StoreRegionStay){start_ns, end_ns, seat->thread_id, region_id};
    }
}

void regions_place(Regions *regions, Thread *thread, int64_t time_ns)
{
    if (!regions_know_thread(regions, thread, time_ns) || time_ns < regions->profile->start_ns)
        return;
    RegionSeat *seat = thread->seat;
    uint32_t cell = 0;
    if (time_ns >= seat->joined_ns &&
        !find_tally(regions, seat, stays_tick_at(regions, time_ns), &cell)) {
        regions->unplaced++;
        cell = 0;
    }
    extend_stay(regions, seat, totals_region_id(regions, seat, cell),
                profile_time(regions->profile, time_ns));
}
