/* The chain of work and waits that set the elapsed time, by call stack. docs/threading.md says how
 * it is made. */
#pragma once

#include "analysis/selection.h"
#include "analysis/waits/path_walk.h"

typedef struct {
    int64_t ns[PATH_CLASSES];
} PathTime;

typedef struct {
    /* By stack. Stack 0 has the time for which the result has no stack, not even a stand-in. */
    PathTime *by_stack;
    PathTime kept;
    /* The same as weights, for tallies and call trees. It borrows the rest from the original. */
    Selection selection;
} CriticalPath;

/* The part of the whole run's path that the filters keep. `selection` must outlive it. */
CriticalPath *critical_path_new(const Selection *selection, GError **error);
void critical_path_free(CriticalPath *path);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CriticalPath, critical_path_free)

typedef struct {
    uint32_t function_id; /* 0 for the time of stack 0 */
    PathTime self;        /* a wait belongs to the innermost frame outside the threading library */
    int64_t self_ns;
    int64_t total_ns;
} PathFunction;

/* The PathFunctions on the path, by self time and then total time, greatest first. */
GArray *critical_path_functions(const CriticalPath *path);

int64_t path_time_sum(const PathTime *time);
