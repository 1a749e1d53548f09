/* From what the user typed after -e to the events to open. */
#pragma once

#include "pmu/pmus.h"

enum {
    EVENT_LIST_LIMIT = 256, /* of those that are chosen */
};

typedef struct {
    bool user, kernel; /* neither: wherever that is allowed */
    int precision;     /* the precise_ip that was asked for, or 0 */
} EventModifiers;

/* One event on one PMU. A name gives one for each kind of core. */
typedef struct {
    const char *name;
    const Pmu *pmu;      /* NULL if the machine is known to lack it */
    const char *absence; /* then, why */
    EventCode code;
    EventModifiers modifiers;
    unsigned group;     /* events of one group and one PMU are counted at the same times */
    int64_t brisk_rate; /* a second; 0 if unknown */
    bool is_unsampled;
    bool needs_group; /* it means nothing outside it */
} PmuEvent;

typedef struct {
    const Pmus *pmus;
    GArray *events;
    GString *pipeline_models; /* as a result holds them: "cpu_core=a,cpu_atom=b" */
    GStringChunk *text;
    unsigned groups;
} EventList;

/* `pmus` must outlive the list. */
EventList *event_list_new(const Pmus *pmus);
void event_list_free(EventList *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EventList, event_list_free)

/* `typed` is as in "{cycles,instructions}:u,r00c0,cpu/event=0x3c/". Fails for a name that no
 * machine has. */
bool event_list_add(EventList *list, const char *typed, GError **error);

/* Adds each of `lists`. For NULL, the usual events: cycles, instructions, cache and branch misses,
 * and top-down level 1 where there is a model. */
bool event_list_choose(EventList *list, char *const *lists, GError **error);

/* The kernel counts it in its own code, and so never for those who may see only theirs. */
bool event_is_in_kernel(const PmuEvent *event);

/* Its count is of nanoseconds. */
bool event_is_clock(const PmuEvent *event);
