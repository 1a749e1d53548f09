/* Weighs the kernel sampler's samples. Context-switch records tell how long each thread ran; a
 * sample stands for the time since the thread's last one, less the periods that passed without a
 * sample (in the kernel, say, where an ordinary user gets none).
 *
 * Those periods are counted on the sampling clock, not on the thread: there is a clock for each
 * thread and CPU, and the kernel hands a running clock on when it switches between siblings. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    METER_CLOCK_SLOTS = 1 << 14,
};

/* Clocks get consecutive ids. One that loses its slot to another only forgets its phase. */
typedef struct {
    int64_t period_ns;
    int64_t tick_ns;
    int64_t switch_cost_ns; /* as last measured */
    struct {
        uint64_t id;
        int64_t since_sample_ns;
    } slots[METER_CLOCK_SLOTS];
} MeterClocks;

typedef enum {
    METER_OFF_CPU,
    METER_ON_CPU,
    METER_UNSURE, /* on a CPU since `since_ns` if it next switches out or is sampled */
} MeterState;

typedef struct {
    MeterState state;
    int64_t since_ns;
    uint64_t clock_id;
    int64_t pending_ns; /* run, and not yet given to a sample */
    int64_t missed_ns;  /* of that, what no sample may claim */

    int64_t counted_ns;  /* all so far, as the thread's own CPU clock would show it */
    int64_t doubtful_ns; /* missed since that clock was last read, and so perhaps stolen */
    int64_t switches;    /* since that clock was last read */
    bool is_calibrated;  /* `counted_ns` started from the same zero as that clock */
} CpuMeter;

void meter_switch_in(CpuMeter *meter, uint64_t clock_id, int64_t time_ns);
void meter_switch_out(CpuMeter *meter, MeterClocks *clocks, uint64_t clock_id, int64_t time_ns);

/* Counts the time up to `time_ns`, if the thread is known to be running. */
void meter_advance(CpuMeter *meter, MeterClocks *clocks, int64_t time_ns);

/* Returns the sample's weight. Call meter_take_missed next. */
int64_t meter_sample(CpuMeter *meter, MeterClocks *clocks, uint64_t clock_id, int64_t time_ns);

/* Time that no sample will stand for: so far, and at the thread's end. */
int64_t meter_take_missed(CpuMeter *meter);
int64_t meter_take_rest(CpuMeter *meter);

/* The records differ from the thread's own CPU clock in two ways. They leave out the switches
 * themselves, and they include time that a hypervisor stole. */

/* Sets the count to a reading that was taken at the moment up to which it has advanced. Returns
 * how much of it turned out not to be CPU time. */
int64_t meter_set_clock(CpuMeter *meter, int64_t clock_ns);

/* For a reading from outside, which may be a tick old: adds the switches' time as missed. Returns
 * how much was stolen, for the caller to take back and subtract from `counted_ns`. */
bool meter_wants_clock(const CpuMeter *meter);
int64_t meter_take_clock(CpuMeter *meter, MeterClocks *clocks, int64_t clock_ns);

/* For a thread that ended before its clock could be read again: goes by the last measurement. */
void meter_estimate_switches(CpuMeter *meter, const MeterClocks *clocks);
