/* Turns the times of files, and the stamps within them, into the recorder's CLOCK_MONOTONIC. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

typedef struct {
    int64_t ns;
    uint64_t cycles;
} ClockPair;

ClockPair clock_pair_now(void);

typedef struct {
    ClockPair origin; /* some while ago: with `now`, it gives the counter's rate */
    ClockPair now;
    int64_t ahead_ns; /* how far the writer's time namespace is ahead of ours */
    int64_t since_ns; /* what is being read was written after this */
} DumpClock;

/* A JitdumpClock whose context is a DumpClock. A stamp that cannot be of either clock, such as the
 * time of day, gives `since_ns`. */
int64_t dump_clock_convert(void *context, uint64_t stamp, bool counts_cycles);

/* File times lag by up to a tick of the kernel's. */
int64_t clock_from_file_time(struct timespec time);
