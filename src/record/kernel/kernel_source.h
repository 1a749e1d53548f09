/* What the kernel reports from outside the program: tasks, context switches and, as the kernel
 * sampler, registers and stack copies. */
#pragma once

#include "record/kernel/kernel_records.h"

typedef struct KernelSource KernelSource;

/* A period of 0 takes no samples. */
KernelSource *kernel_source_new(Tasks *tasks, const PerfAccess *access, int64_t period_ns,
                                GError **error);
void kernel_source_free(KernelSource *source);

KernelRecords *kernel_source_records(KernelSource *source);
EventSet *kernel_source_events(KernelSource *source);
PerfRings *kernel_source_rings(KernelSource *source);

/* Takes `probe`. Only before anything is followed. */
void kernel_source_add_probe(KernelSource *source, Probe *probe);

/* Gets all records, and passes on those that it does not deal with. It also takes over the threads'
 * meters, which `settle` brings up to date. `is_current` unless a loss is yet to show in the rings.
 */
typedef struct {
    PerfRecordHandler *take;
    void (*settle)(void *context, int64_t now_ns, bool is_current, bool last);
    void *context;
} Diversion;

void kernel_source_divert(KernelSource *source, Diversion diversion);

bool kernel_source_follow_child(KernelSource *source, pid_t pid, GError **error);
bool kernel_source_attach(KernelSource *source, pid_t pid, GError **error);

/* A drain is one collect, and delivers of which the last goes up to INT64_MAX. */
void kernel_source_collect(KernelSource *source, int64_t horizon_ns);
void kernel_source_deliver(KernelSource *source, int64_t until_ns);

/* How long the rings can wait for the next drain. */
int64_t kernel_source_patience_ns(const KernelSource *source);

/* Returns how many records have been lost. */
int64_t kernel_source_settle(KernelSource *source, int64_t now_ns, bool last);
