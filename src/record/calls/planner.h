/* Makes each file's plan once, on threads of its own so that the rings are drained meanwhile. */
#pragma once

#include "isa/imports.h"
#include "record/agent/collector.h"

typedef struct {
    uint32_t address;
    const char *reason;
} Refusal;

/* What became of a file. Until `is_ready`, only the first three fields may be read. */
typedef struct {
    const Module *module;
    WireRole role;
    bool is_ready;
    const char *problem; /* why there is no plan, or NULL */
    GBytes *bytes;       /* a WirePlan */
    uint32_t first_probe;
    GArray *starts;      /* uint32_t: of the functions, whose probes come first */
    GArray *imports;     /* Import */
    GHashTable *adopted; /* as linkage_adopted gives them */
    GArray *refusals;    /* Refusal */
    int64_t patched;

    /* For the planner's user. */
    uint32_t answer;
    GArray *askers; /* uint32_t: the agents' ids for the module */
    bool was_applied;
} FilePlan;

typedef struct Planner Planner;

/* `timing` is NULL unless functions are traced. `room` is the bytes that all plans must share.
 * The arguments must outlive the result. */
Planner *planner_new(Profile *profile, char **traced, Collector *timing, uint32_t room);
void planner_free(Planner *planner);

/* The module's plan, which is begun if this is the first time. */
FilePlan *planner_ask(Planner *planner, const Module *module, WireRole role);

/* One that has just become ready, or NULL. */
FilePlan *planner_take_ready(Planner *planner);
bool planner_is_busy(const Planner *planner);

/* NULL if there is no such probe. */
const FilePlan *planner_find_probe(const Planner *planner, uint64_t probe);

/* Of the patterns to trace that matched nothing. */
void planner_warn_of_patterns(Planner *planner);
