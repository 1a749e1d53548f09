/* Who runs when, and for how long the race goes on. docs/bench.md gives the reasons. */
#pragma once

#include "race/race.h"

/* With neither, the race ends when it is precise enough, or has taken long enough. */
typedef struct {
    int rounds;
    int64_t duration_ns;
} RaceLength;

typedef struct {
    const char *stage; /* "warming up" */
    unsigned round;    /* from 1 */
    double done;       /* the least share of the stage that is behind */
    int64_t left_ns;   /* at most; 0 if unknown */
} RaceProgress;

/* What a race is run on. */
typedef struct {
    /* Prepares and times one run. False ends the race. */
    bool (*run)(void *context, const Entrant *entrant, const RaceProgress *progress,
                Timing *timing);
    int64_t (*now_ns)(void *context);
    void *context;
    GRand *dice;
} Track;

/* Adds to the entrants' laps. Returns whether it got to the end. */
bool rounds_run(Race *race, RaceLength length, const Track *track);
