/* Finds the OpenMP runtime that a piece of code would have called without the hooks. A process may
 * have several, each loaded privately with a plug-in, where RTLD_NEXT does not look.
 * Not async-signal-safe, and neither is OpenMP. */
#pragma once

#include "agent/hooks.h"

/* What libgomp runs for a parallel region or a task. */
typedef void OmpBody(void *data);

#define OMP_FUNCTIONS(X)                                                                           \
    X(GOMP_barrier)                                                                                \
    X(GOMP_barrier_cancel)                                                                         \
    X(GOMP_critical_end)                                                                           \
    X(GOMP_critical_name_end)                                                                      \
    X(GOMP_critical_name_start)                                                                    \
    X(GOMP_critical_start)                                                                         \
    X(GOMP_loop_end)                                                                               \
    X(GOMP_loop_end_cancel)                                                                        \
    X(GOMP_parallel)                                                                               \
    X(GOMP_parallel_loop_dynamic)                                                                  \
    X(GOMP_parallel_loop_guided)                                                                   \
    X(GOMP_parallel_loop_maybe_nonmonotonic_runtime)                                               \
    X(GOMP_parallel_loop_nonmonotonic_dynamic)                                                     \
    X(GOMP_parallel_loop_nonmonotonic_guided)                                                      \
    X(GOMP_parallel_loop_nonmonotonic_runtime)                                                     \
    X(GOMP_parallel_loop_runtime)                                                                  \
    X(GOMP_parallel_loop_static)                                                                   \
    X(GOMP_parallel_reductions)                                                                    \
    X(GOMP_parallel_sections)                                                                      \
    X(GOMP_sections_end)                                                                           \
    X(GOMP_sections_end_cancel)                                                                    \
    X(GOMP_task)                                                                                   \
    X(GOMP_taskloop)                                                                               \
    X(GOMP_taskloop_ull)                                                                           \
    X(__kmpc_critical)                                                                             \
    X(__kmpc_critical_with_hint)                                                                   \
    X(__kmpc_end_critical)                                                                         \
    X(omp_get_num_threads)                                                                         \
    X(omp_init_lock)                                                                               \
    X(omp_init_lock_)                                                                              \
    X(omp_init_nest_lock)                                                                          \
    X(omp_init_nest_lock_)                                                                         \
    X(omp_set_lock)                                                                                \
    X(omp_set_lock_)                                                                               \
    X(omp_set_nest_lock)                                                                           \
    X(omp_set_nest_lock_)                                                                          \
    X(omp_test_lock)                                                                               \
    X(omp_test_lock_)                                                                              \
    X(omp_test_nest_lock)                                                                          \
    X(omp_test_nest_lock_)                                                                         \
    X(omp_unset_lock)                                                                              \
    X(omp_unset_lock_)                                                                             \
    X(omp_unset_nest_lock)                                                                         \
    X(omp_unset_nest_lock_)

typedef struct {
    const struct link_map *_Atomic file;
    bool is_llvm; /* or Intel's; they tell of regions and barriers through their tool interface */
#define DECLARE_POINTER(name) void *name; // NOLINT(bugprone-macro-parentheses)
    OMP_FUNCTIONS(DECLARE_POINTER)
#undef DECLARE_POINTER
} OmpRuntime;

/* The runtime that `code` gets the function `name` from. */
const OmpRuntime *omp_runtime_of(const void *code, const char *name);

/* In the hook `name`. */
#define OMP_CALLERS_RUNTIME(name) omp_runtime_of(__builtin_return_address(0), #name)
#define OMP_REAL(runtime, name) ((__typeof__(name) *)(runtime)->name)
