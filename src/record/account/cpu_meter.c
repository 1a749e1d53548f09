#include "record/account/cpu_meter.h"

#include <glib.h>

enum {
    SWITCHES_WORTH_A_READING = 100,
    DOUBT_WORTH_A_READING_NS = 2000000,
    /* A larger difference comes of reading the clock late. */
    DEAREST_SWITCH_NS = 20000,
};

static int64_t *time_since_sample(MeterClocks *clocks, uint64_t id)
{
    __auto_type slot = &clocks->slots[id % METER_CLOCK_SLOTS];
    if (slot->id != id) {
        slot->id = id;
        slot->since_sample_ns = 0;
    }
    return &slot->since_sample_ns;
}

void meter_switch_in(CpuMeter *meter, uint64_t clock_id, int64_t time_ns)
{
    meter->state = METER_ON_CPU;
    meter->since_ns = time_ns;
    meter->clock_id = clock_id;
}

void meter_advance(CpuMeter *meter, MeterClocks *clocks, int64_t time_ns)
{
    if (meter->state != METER_ON_CPU || time_ns <= meter->since_ns)
        return;
    int64_t ran_ns = time_ns - meter->since_ns;
    meter->since_ns = time_ns;
    meter->pending_ns += ran_ns;
    meter->counted_ns += ran_ns;

    /* A sample that is half a period overdue is not coming. */
    int64_t *waited_ns = time_since_sample(clocks, meter->clock_id);
    *waited_ns += ran_ns;
    int64_t missed_ns =
        (*waited_ns - clocks->period_ns / 2) / clocks->period_ns * clocks->period_ns;
    *waited_ns -= missed_ns;
    meter->missed_ns += missed_ns;
    meter->doubtful_ns += missed_ns;
}

static void advance_seen_running(CpuMeter *meter, MeterClocks *clocks, uint64_t clock_id,
                                 int64_t time_ns)
{
    meter_switch_in(meter, clock_id, meter->state == METER_OFF_CPU ? time_ns : meter->since_ns);
    meter_advance(meter, clocks, time_ns);
}

void meter_switch_out(CpuMeter *meter, MeterClocks *clocks, uint64_t clock_id, int64_t time_ns)
{
    advance_seen_running(meter, clocks, clock_id, time_ns);
    meter->state = METER_OFF_CPU;
    meter->switches++;
}

int64_t meter_sample(CpuMeter *meter, MeterClocks *clocks, uint64_t clock_id, int64_t time_ns)
{
    advance_seen_running(meter, clocks, clock_id, time_ns);
    *time_since_sample(clocks, clock_id) = 0;
    int64_t weight_ns = MAX(meter->pending_ns - meter->missed_ns, 0);
    meter->pending_ns -= weight_ns;
    return weight_ns;
}

int64_t meter_take_missed(CpuMeter *meter)
{
    int64_t missed_ns = MIN(meter->missed_ns, meter->pending_ns);
    meter->missed_ns -= missed_ns;
    meter->pending_ns -= missed_ns;
    return missed_ns;
}

int64_t meter_take_rest(CpuMeter *meter)
{
    meter->missed_ns = meter->pending_ns;
    return meter_take_missed(meter);
}

int64_t meter_set_clock(CpuMeter *meter, int64_t clock_ns)
{
    if (!meter->is_calibrated)
        meter->counted_ns = clock_ns;
    meter->is_calibrated = true;
    int64_t change_ns = MAX(clock_ns - meter->counted_ns, -meter->pending_ns);
    meter->pending_ns += change_ns;
    meter->counted_ns += change_ns;
    meter->switches = 0;
    return MAX(-change_ns, 0);
}

static bool switches_often(const CpuMeter *meter)
{
    return meter->switches >= SWITCHES_WORTH_A_READING;
}

bool meter_wants_clock(const CpuMeter *meter)
{
    return switches_often(meter) || meter->doubtful_ns >= DOUBT_WORTH_A_READING_NS;
}

static void add_switch_time(CpuMeter *meter, int64_t time_ns)
{
    meter->pending_ns += time_ns;
    meter->missed_ns += time_ns;
    meter->counted_ns += time_ns;
    meter->switches = 0;
}

int64_t meter_take_clock(CpuMeter *meter, MeterClocks *clocks, int64_t clock_ns)
{
    if (clock_ns < 0)
        return 0;
    meter->doubtful_ns = 0;
    if (!meter->is_calibrated) {
        meter_estimate_switches(meter, clocks);
        return meter_set_clock(meter, clock_ns);
    }
    if (switches_often(meter)) {
        int64_t behind_ns =
            CLAMP(clock_ns - meter->counted_ns, 0, meter->switches * DEAREST_SWITCH_NS);
        clocks->switch_cost_ns = behind_ns / meter->switches;
        add_switch_time(meter, behind_ns);
    }
    int64_t staleness_ns = meter->state == METER_OFF_CPU ? 0 : clocks->tick_ns;
    return MAX(meter->counted_ns - clock_ns - staleness_ns, 0);
}

void meter_estimate_switches(CpuMeter *meter, const MeterClocks *clocks)
{
    add_switch_time(meter, switches_often(meter) ? meter->switches * clocks->switch_cost_ns : 0);
}
