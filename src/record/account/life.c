#include "record/account/life.h"

#include <glib.h>

void life_enter(Life *life, LifeState state, int64_t time_ns)
{
    int64_t spent_ns = MAX(time_ns - life->since_ns, 0);
    if (life->state == LIFE_READY)
        life->ready_ns += spent_ns;
    if (life->state == LIFE_BLOCKED)
        life->last_block_ns = spent_ns;
    life->state = state;
    life->since_ns += spent_ns;
}

void life_take_ready_clock(Life *life, int64_t clock_ns)
{
    if (clock_ns < life->ready_clock_ns)
        return;
    life->ready_ns = MAX(life->ready_ns, 0) + (clock_ns - life->ready_clock_ns);
    life->ready_clock_ns = clock_ns;
}

void life_describe(const Life *life, int64_t time_ns, StoreThread *row)
{
    Life so_far = *life;
    life_enter(&so_far, life->state, time_ns);
    int64_t off_cpu_ns = MAX(time_ns - row->start_ns - life->cpu_ns - life->paused_cpu_ns, 0);
    row->ready_ns = MIN(so_far.ready_ns, off_cpu_ns);
    row->blocked_ns = row->ready_ns == STORE_UNKNOWN ? STORE_UNKNOWN : off_cpu_ns - row->ready_ns;
}
