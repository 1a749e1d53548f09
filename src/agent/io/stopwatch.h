/* Tells how much of a call was spent blocked, as opposed to working or being preempted. */
#pragma once

#include <stdint.h>

typedef struct {
    int64_t time_ns;
    int64_t cpu_ns;
    int64_t blockings;
} ThreadUsage;

typedef struct {
    int64_t start_ns;
    ThreadUsage before;
} Stopwatch;

typedef struct {
    int64_t elapsed_ns;
    int64_t blocked_ns;
} Lap;

Stopwatch stopwatch_start(void);
Lap stopwatch_read(const Stopwatch *stopwatch);
