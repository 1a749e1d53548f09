#pragma once

#include <stdbool.h>

/* What to record besides hotspots. */
typedef struct {
    bool threading;
    bool io;
} Analyses;

typedef enum {
    SAMPLER_AUTO,
    SAMPLER_KERNEL,
    SAMPLER_AGENT,
} SamplerChoice;
