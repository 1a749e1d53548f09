#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What to record besides hotspots. The lists end with NULL, or are NULL. */
typedef struct {
    bool threading;
    bool io;
    bool calls;
    char **counted_modules; /* patterns of the libraries to patch, besides the executable */
    char **traced;          /* patterns of the functions whose calls are also timed */
    bool heap;
    int64_t heap_sample_bytes; /* the mean distance between samples; 0 to see every block */
    bool hardware;
    char **events;  /* each a list with commas, as typed; NULL for the usual ones */
    char **watched; /* variables whose writes are counted */
    bool regions;   /* ITT's too, which need the agent; libdwell's are always recorded */
    bool starts_paused;
    bool leaves_runtimes; /* as they are: --no-runtime-support */
    bool mpi;
    int64_t trace_budget; /* the most steps for each rank; STORE_UNKNOWN to go by the job's size */
} Analyses;

typedef enum {
    SAMPLER_AUTO,
    SAMPLER_KERNEL,
    SAMPLER_AGENT,
    SAMPLER_PTRACE,
} SamplerChoice;
