/* The machine's performance monitoring units, as sysfs describes them. */
#pragma once

#include <glib.h>
#include <sched.h>

#include "pmu/pipeline.h"

#define PMU_ERROR g_quark_from_static_string("dwell-pmu-error")

/* An event as perf_event_attr takes it. */
typedef struct {
    uint32_t type;
    uint64_t config[3];
} EventCode;

enum {
    PMU_NO_SKID = 2, /* as precise_ip */
};

typedef struct {
    char *name;
    uint32_t type;
    bool is_core;
    bool is_shared;   /* by several CPUs, so that it cannot follow a thread: a memory controller */
    bool is_unlisted; /* sysfs has no core PMU. It may just not be mounted, so this one is tried */
    cpu_set_t cpus;   /* on which its events are opened */
    int most_precise; /* the highest precise_ip that it honours */
    bool has_few_precise_events;
} Pmu;

typedef struct {
    GPtrArray *all;   /* Pmu, by name */
    GPtrArray *cores; /* at least one; a hybrid processor has more */
} Pmus;

Pmus *pmus_read(void);
void pmus_free(Pmus *pmus);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pmus, pmus_free)

bool pmus_are_hybrid(const Pmus *pmus);

/* These return NULL if there is none. */
const Pmu *pmus_named(const Pmus *pmus, const char *name);
const Pmu *pmus_of_type(const Pmus *pmus, uint32_t type);
const PipelineModel *pmu_pipeline_model(const Pmu *pmu);

int pmu_first_cpu(const Pmu *pmu);

/* The precise_ip for an event's samples, where `asked` is the user's or 0. */
int pmu_precision(const Pmu *pmu, const EventCode *code, int asked);

/* The events that it has names for, in order. */
GPtrArray *pmu_event_names(const Pmu *pmu);
bool pmu_has_event(const Pmu *pmu, const char *name);

/* `terms` is a list of its events' names and its fields, as in "event=0xc0,umask=0,inv". */
bool pmu_encode(const Pmu *pmu, const char *terms, EventCode *code, GError **error);
