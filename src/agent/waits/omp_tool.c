/* Regions, barriers and tasks under LLVM's runtime, through the tool interface of OpenMP 5. The
 * standard fixes the numbers and types below; GCC comes without their header. */
#include "agent/waits/omp_tool.h"

#include <stdlib.h>

#include "agent/waits/omp_team.h"

enum {
    ON_PARALLEL_BEGIN = 3,
    ON_PARALLEL_END = 4,
    ON_TASK_SCHEDULE = 6,
    ON_IMPLICIT_TASK = 7,
    ON_SYNC_REGION_WAIT = 16,

    SCOPE_BEGIN = 1,
    TASK_IS_INITIAL = 1,
    SYNC_TASKWAIT = 5,
    SYNC_TASKGROUP = 6,
    SYNC_REDUCTION = 7,

    NESTING_LIMIT = 4,
};

/* A word that the runtime keeps for the tool with each region and task. */
typedef const void *ToolData;

typedef void *ToolLookUp(const char *name);

typedef struct {
    int (*initialize)(ToolLookUp *look_up, int device, ToolData *data);
    void (*finalize)(ToolData *data);
    ToolData data;
} Tool;

typedef struct {
    const void *outer_region;
    const ToolData *outer_waiting_task;
    int64_t since_ns;
    int threads;
} StartedRegion;

static AGENT_THREAD_LOCAL struct {
    const void *next_region;
    const ToolData *waiting_task; /* at a barrier, though it may have made way for another */
    unsigned depth;
    StartedRegion started[NESTING_LIMIT];
} self;

void omp_tool_name_next_region(const void *code)
{
    self.next_region = code;
}

static StartedRegion *innermost_started(void)
{
    return self.depth - 1 < NESTING_LIMIT ? &self.started[self.depth - 1] : NULL;
}

#define UNUSED __attribute__((unused))

static void on_parallel_begin(UNUSED ToolData *task, UNUSED const void *frame, ToolData *region,
                              UNUSED unsigned threads, UNUSED int flags, const char *return_address)
{
    *region = self.next_region ?: return_address ? return_address - 1 : NULL;
    self.next_region = NULL;
    self.depth++;
    StartedRegion *started = innermost_started();
    if (started)
        *started = (StartedRegion){omp_member.region, self.waiting_task, hook_now_ns(), 1};
    omp_region_begin(*region);
}

static void on_parallel_end(ToolData *region, UNUSED ToolData *task, UNUSED int flags,
                            UNUSED const void *code)
{
    const StartedRegion *started = innermost_started();
    self.depth--;
    if (!started)
        return;
    if (*region)
        omp_region_end(*region, started->since_ns, started->threads);
    omp_member.region = started->outer_region;
    self.waiting_task = started->outer_waiting_task;
}

static void on_implicit_task(int endpoint, ToolData *region, UNUSED ToolData *task,
                             unsigned threads, unsigned index, int flags)
{
    if (endpoint != SCOPE_BEGIN || (flags & TASK_IS_INITIAL) || !region)
        return;
    omp_barrier_leave();
    omp_member.region = *region;
    StartedRegion *started = innermost_started();
    if (index == 0 && started)
        started->threads = (int)threads;
}

static void on_sync_region_wait(int kind, int endpoint, UNUSED ToolData *region, ToolData *task,
                                const void *code)
{
    if (kind == SYNC_TASKWAIT || kind == SYNC_TASKGROUP || kind == SYNC_REDUCTION)
        return;
    self.waiting_task = endpoint == SCOPE_BEGIN ? task : NULL;
    if (endpoint == SCOPE_BEGIN)
        omp_barrier_arrive(code ? OMP_FROM_PROGRAM : OMP_FROM_RUNTIME);
    else
        omp_barrier_leave();
}

static void on_task_schedule(ToolData *prior, UNUSED int status, ToolData *next)
{
    if (!self.waiting_task || !next)
        return;
    if (prior == self.waiting_task)
        omp_barrier_leave();
    else if (next == self.waiting_task)
        omp_barrier_arrive(OMP_FROM_RUNTIME);
}

static int initialize(ToolLookUp *look_up, UNUSED int device, UNUSED ToolData *data)
{
    int (*set_callback)(int event, void *callback) = look_up("ompt_set_callback");
    if (!set_callback)
        return false;
    set_callback(ON_PARALLEL_BEGIN, on_parallel_begin);
    set_callback(ON_PARALLEL_END, on_parallel_end);
    set_callback(ON_TASK_SCHEDULE, on_task_schedule);
    set_callback(ON_IMPLICIT_TASK, on_implicit_task);
    set_callback(ON_SYNC_REGION_WAIT, on_sync_region_wait);
    return true;
}

static void finalize(UNUSED ToolData *data)
{
}

AGENT_HOOK Tool *ompt_start_tool(unsigned version, const char *runtime);

/* There can be only one tool, so any other comes first: one that is linked in, one that the
 * environment names, and the one that the runtime loads for ThreadSanitizer. */
Tool *ompt_start_tool(unsigned version, const char *runtime)
{
    static Tool tool = {initialize, finalize};
    __typeof__(ompt_start_tool) *next = hook_find_next("ompt_start_tool", NULL);
    Tool *other = next ? next(version, runtime) : NULL;
    const char *named = getenv("OMP_TOOL_LIBRARIES");
    bool stands_aside = other || (named && *named) || dlsym(RTLD_DEFAULT, "__tsan_init") ||
                        !(agent.analyses & WIRE_THREADING);
    dlerror();
    return stands_aside ? other : &tool;
}
