/* A source of samples. It reports what it learns to the tasks and the profile that it was given. */
#pragma once

#include "record/perf_event.h"
#include "record/tasks.h"

typedef struct Sampler Sampler;

/* A sampler gets into the program in one of the first two ways, and has NULL for the other. */
struct Sampler {
    /* The environment in which to run `command`; NULL for Dwell's own. The sampler owns it. */
    char **(*environment_for)(Sampler *self, const char *command);

    /* Follows a child that has not yet called exec, and all that comes of it. */
    bool (*follow_child)(Sampler *self, pid_t pid, GError **error);

    /* Takes in all that happened before `now_ns`. Returns how long it can wait for the next call.
     */
    int64_t (*drain)(Sampler *self, int64_t now_ns);

    /* After a drain, brings the profile's totals up to date; `last` if no sample will follow. */
    void (*settle)(Sampler *self, int64_t now_ns, bool last);

    /* Sampling stops, and the program runs on. */
    void (*free)(Sampler *self);
};

Sampler *kernel_sampler_new(Tasks *tasks, const PerfAccess *access, int64_t period_ns,
                            GError **error);

/* Follows a running process. Leaves nothing behind in it. */
bool kernel_sampler_attach(Sampler *self, pid_t pid, GError **error);

Sampler *agent_sampler_new(Tasks *tasks, const PerfAccess *access, int64_t period_ns,
                           GError **error);
