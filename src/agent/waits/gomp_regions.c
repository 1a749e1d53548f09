/* Parallel regions and barriers, as GCC compiles them. libgomp waits by spinning and with inline
 * system calls, so a region's body is wrapped: where it returns, the region's last barrier begins.
 */
#include "agent/waits/omp_runtime.h"
#include "agent/waits/omp_team.h"
#include "agent/waits/omp_tool.h"

typedef struct {
    void *reductions; /* GOMP_parallel_reductions reads the first word of the data */
    OmpBody *body;
    void *data;
    const OmpRuntime *runtime;
    const OmpMember *starter;
    const void *outer_region;
    int64_t since_ns;
    int threads;
} Region;

static void run_body(void *data)
{
    Region *region = data;
    int threads = ((int (*)(void))region->runtime->omp_get_num_threads)();
    if (region->starter == &omp_member)
        region->threads = threads;
    omp_barrier_leave();
    omp_member.region = region->body;
    region->body(region->data);
    if (threads > 1)
        omp_barrier_arrive(OMP_FROM_RUNTIME);
}

/* Replaces the body and its data, if the region is to be watched from here. */
static void region_begin(Region *region, const char *name, OmpBody **body, void **data)
{
    *region = (Region){.runtime = omp_runtime_of(*body, name)};
    if (region->runtime->is_llvm) {
        omp_tool_name_next_region(*body);
    } else if (wait_is_wanted()) {
        *region = (Region){
            NULL, *body, *data, region->runtime, &omp_member, omp_member.region, hook_now_ns()};
        omp_region_begin(*body);
        *body = run_body;
        *data = region;
    }
}

static void region_end(const Region *region)
{
    if (!region->body)
        return;
    omp_barrier_leave();
    omp_region_end(region->body, region->since_ns, region->threads);
    omp_member.region = region->outer_region;
}

#define LIST(...) __VA_ARGS__

#define REGION_HOOK(name, parameters, arguments)                                                   \
    AGENT_HOOK void name(OmpBody *body, void *data, unsigned threads, LIST parameters);            \
    void name(OmpBody *body, void *data, unsigned threads, LIST parameters)                        \
    {                                                                                              \
        Region region;                                                                             \
        region_begin(&region, #name, &body, &data);                                                \
        OMP_REAL(region.runtime, name)(body, data, threads, LIST arguments);                       \
        region_end(&region);                                                                       \
    }

#define CHUNKED_LOOP_HOOK(name)                                                                    \
    REGION_HOOK(name, (long start, long end, long step, long chunk, unsigned flags),               \
                (start, end, step, chunk, flags))

#define RUNTIME_LOOP_HOOK(name)                                                                    \
    REGION_HOOK(name, (long start, long end, long step, unsigned flags), (start, end, step, flags))

REGION_HOOK(GOMP_parallel, (unsigned flags), (flags))
REGION_HOOK(GOMP_parallel_sections, (unsigned count, unsigned flags), (count, flags))
CHUNKED_LOOP_HOOK(GOMP_parallel_loop_static)
CHUNKED_LOOP_HOOK(GOMP_parallel_loop_dynamic)
CHUNKED_LOOP_HOOK(GOMP_parallel_loop_guided)
CHUNKED_LOOP_HOOK(GOMP_parallel_loop_nonmonotonic_dynamic)
CHUNKED_LOOP_HOOK(GOMP_parallel_loop_nonmonotonic_guided)
RUNTIME_LOOP_HOOK(GOMP_parallel_loop_runtime)
RUNTIME_LOOP_HOOK(GOMP_parallel_loop_nonmonotonic_runtime)
RUNTIME_LOOP_HOOK(GOMP_parallel_loop_maybe_nonmonotonic_runtime)

AGENT_HOOK unsigned GOMP_parallel_reductions(OmpBody *body, void *data, unsigned threads,
                                             unsigned flags);

unsigned GOMP_parallel_reductions(OmpBody *body, void *data, unsigned threads, unsigned flags)
{
    void *reductions = *(void **)data;
    Region region;
    region_begin(&region, __func__, &body, &data);
    region.reductions = reductions;
    unsigned used = OMP_REAL(region.runtime, GOMP_parallel_reductions)(body, data, threads, flags);
    region_end(&region);
    return used;
}

/* Those whose name ends in "cancel" return whether the region was cancelled. The callers of the
 * others ignore the register. */
#define BARRIER_HOOK(name)                                                                         \
    AGENT_HOOK long name(void);                                                                    \
    long name(void)                                                                                \
    {                                                                                              \
        const OmpRuntime *runtime = OMP_CALLERS_RUNTIME(name);                                     \
        if (runtime->is_llvm)                                                                      \
            return OMP_REAL(runtime, name)();                                                      \
        omp_barrier_arrive(OMP_FROM_PROGRAM);                                                      \
        long result = OMP_REAL(runtime, name)();                                                   \
        omp_barrier_leave();                                                                       \
        return result;                                                                             \
    }

BARRIER_HOOK(GOMP_barrier)
BARRIER_HOOK(GOMP_barrier_cancel)
BARRIER_HOOK(GOMP_loop_end)
BARRIER_HOOK(GOMP_loop_end_cancel)
BARRIER_HOOK(GOMP_sections_end)
BARRIER_HOOK(GOMP_sections_end_cancel)
