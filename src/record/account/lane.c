#include "record/account/lane.h"

#include "record/clock.h"

/* A thread makes at most about two spans for each grain of time. In a crowd the grain is coarser,
 * so that all threads together make about 10,000 a second at most. */
#define FINEST_GRAIN_NS (2 * NS_PER_MS)
#define GRAIN_PER_ACTIVE_LANE_NS (NS_PER_MS / 5)

/* A shorter stretch stands alone only if both its neighbours do. */
#define NOTABLE_NS (NS_PER_MS / 10)

enum {
    LONG_RUN_GRAINS = 4, /* brief interruptions are common, and must not cost two spans each */
    GATHERED_GRAINS = 10,
    GRAINS_PER_ALLOWANCE = 20,
    SAVED_ALLOWANCES = 64,
};

Lane lane_new(uint32_t thread_id, StoreState state, int64_t start_ns)
{
    return (Lane){.state = state,
                  .since_ns = start_ns,
                  .gathered = {.start_ns = start_ns, .end_ns = start_ns, .thread_id = thread_id},
                  .paid_until_ns = start_ns};
}

void lane_flush(Lane *lane, GArray *spans)
{
    StoreSpan *span = &lane->gathered;
    if (span->end_ns > span->start_ns)
        g_array_append_vals(spans, span, 1);
    *span =
        (StoreSpan){.start_ns = span->end_ns, .end_ns = span->end_ns, .thread_id = span->thread_id};
}

static int64_t grain_in(LaneCrowd *crowd, Lane *lane)
{
    crowd->active += lane->counted_batches <= crowd->batch;
    lane->counted_batches = crowd->batch + 1;
    return MAX(MAX(crowd->active, crowd->active_before) * GRAIN_PER_ACTIVE_LANE_NS,
               FINEST_GRAIN_NS);
}

/* Allowances accrue with time, and a new thread starts with all that can be saved. */
static bool take_allowance(Lane *lane, int64_t grain_ns, int64_t time_ns)
{
    int64_t price_ns = GRAINS_PER_ALLOWANCE * grain_ns;
    if (lane->paid_until_ns - time_ns >= SAVED_ALLOWANCES * GRAINS_PER_ALLOWANCE * FINEST_GRAIN_NS)
        return false;
    lane->paid_until_ns = MAX(lane->paid_until_ns, time_ns) + price_ns;
    return true;
}

static bool stands_alone(Lane *lane, int64_t grain_ns, int64_t end_ns)
{
    int64_t length_ns = end_ns - lane->since_ns;
    if (length_ns >= grain_ns * (lane->state == STORE_STATE_RUNNING ? LONG_RUN_GRAINS : 1))
        return true;
    return length_ns >= NOTABLE_NS && take_allowance(lane, grain_ns, end_ns);
}

/* As in the thread's totals, the cost of switching counts as running rather than as blocked. */
static void gather(Lane *lane, int64_t end_ns, int64_t switch_cost_ns)
{
    int64_t length_ns = end_ns - lane->since_ns;
    int64_t switching_ns = lane->state == STORE_STATE_BLOCKED ? MIN(switch_cost_ns, length_ns) : 0;
    lane->gathered.ns[STORE_STATE_RUNNING] += switching_ns;
    lane->gathered.ns[lane->state] += length_ns - switching_ns;
    lane->gathered.end_ns = lane->since_ns = end_ns;
}

void lane_enter(Lane *lane, LaneCrowd *crowd, StoreState state, int64_t time_ns, GArray *spans)
{
    if (state != lane->state && time_ns > lane->since_ns) {
        int64_t grain_ns = grain_in(crowd, lane);
        bool alone = stands_alone(lane, grain_ns, time_ns);
        if (alone)
            lane_flush(lane, spans);
        gather(lane, time_ns, alone ? 0 : crowd->switch_cost_ns);
        if (alone || time_ns - lane->gathered.start_ns >= GATHERED_GRAINS * grain_ns)
            lane_flush(lane, spans);
    }
    lane->state = state;
}

void lane_crowd_end_batch(LaneCrowd *crowd)
{
    crowd->batch++;
    crowd->active_before = crowd->active;
    crowd->active = 0;
}
