/* What a recording of the whole system, or of a control group, adds to a result. */
#pragma once

#include <stdint.h>

/* A process with pid 0, whose threads are the sources of interrupts. */
#define STORE_INTERRUPTS "[interrupts]"

/* Its thread for the timer interrupts that took Dwell's samples. */
#define STORE_SAMPLING_INTERRUPT "Dwell's samples"

/* A stand-in: all the code of the Dwell that made the recording. */
#define STORE_RECORDER "[dwell]"

/* The name of a process that was gone before it could be asked, or that had given up its id. */
#define STORE_EXITED "[exited]"

/* Functions of the module [kernel], under which the time of interrupts stands. */
#define STORE_HARD_INTERRUPT "[hard interrupt]"
#define STORE_SOFT_INTERRUPT "[soft interrupt]"

/* One CPU's time so far. The times that are known add up to the elapsed time. */
typedef struct {
    int32_t cpu;
    int64_t task_ns;
    int64_t user_ns; /* of the tasks' time, going by the samples; STORE_UNKNOWN without any */
    int64_t hard_interrupt_ns; /* STORE_UNKNOWN where they count as what they interrupted */
    int64_t soft_interrupt_ns; /* likewise */
    int64_t idle_ns;           /* for a control group, all the time that was not the group's */
    int64_t unrecorded_ns;     /* its records were lost, or it was taken offline */
} StoreCpuTime;
