/* Answers the agents with plans, and tells the user of whatever is not counted. */
#include "record/agent/collector.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/agent/agent_tasks.h"
#include "record/calls/harvest.h"
#include "record/clock.h"
#include "record/error.h"
#include "record/namer.h"

enum {
    PLAN_BYTES = 128 << 20,
    PLAN_ALIGNMENT = 8,
    SHRINKING_UNDER_LIMIT = 16, /* the segment counts against the program's `ulimit -v` */
};

typedef struct {
    Collector base;
    AgentRecords *records;
    Profile *profile;
    WireCallsShared *shared;
    WireCounts *counts;
    uint8_t *plans;
    uint32_t plan_bytes;
    uint32_t plans_used;
    char **patterns;
    bool *has_matched; /* by pattern */
    Planner *planner;
    Programs *programs;
    Harvest *harvest;
    bool has_begun; /* the delay is over */
    uint64_t failures;
} Calls;

G_STATIC_ASSERT(WIRE_ANSWER_SLOTS > (int)WIRE_MODULE_SLOTS);

/* A module has a row in the result only once one of its locations has. */
static void put_coverage(Calls *calls, const FilePlan *plan, const char *problem)
{
    Batch *batch = calls->profile->batch;
    uint32_t address = plan->starts->len > 0 ? g_array_index(plan->starts, uint32_t, 0) : 0;
    stack_tree_location(calls->profile->stacks, batch, location_make(plan->module->id, address));
    StoreCoverage row = {module_row_id(plan->module), plan->patched + plan->refusals->len,
                         problem ? 0 : plan->patched, problem};
    g_array_append_val(batch->coverage, row);
}

static void report_failure(Calls *calls, const FilePlan *plan, const char *problem)
{
    if (plan->role == ROLE_LOADER) {
        if (calls->patterns)
            profile_warn(calls->profile, "calls-loader",
                         "Libraries that dlopen loaded were not counted, since the loader could "
                         "not be patched: %s. Link them in, or use LD_PRELOAD.",
                         problem);
        return;
    }
    if (!plan->was_applied)
        put_coverage(calls, plan, problem);
    uint64_t others = calls->failures++;
    g_autofree char *more =
        others > 0 ? g_strdup_printf(" (nor in %" G_GUINT64_FORMAT " more)", others) : NULL;
    profile_warn(calls->profile, "calls-unpatched", "Calls were not counted in %s%s: %s.",
                 plan->module->name, more ?: "", problem);
}

static void report_success(Calls *calls, FilePlan *plan)
{
    put_coverage(calls, plan, NULL);
    for (guint i = 0; i < plan->refusals->len; i++) {
        const Refusal *refusal = &g_array_index(plan->refusals, Refusal, i);
        StoreUncounted row = {
            stack_tree_location(calls->profile->stacks, calls->profile->batch,
                                location_make(plan->module->id, refusal->address)),
            refusal->reason};
        g_array_append_val(calls->profile->batch->uncounted, row);
    }
}

static void answer_askers(Calls *calls, FilePlan *plan)
{
    for (guint i = 0; i < plan->askers->len; i++)
        calls->counts->answers[g_array_index(plan->askers, uint32_t, i)] = plan->answer;
    g_array_set_size(plan->askers, 0);
}

static void publish(Calls *calls, FilePlan *plan)
{
    size_t size = plan->bytes ? g_bytes_get_size(plan->bytes) : 0;
    if (size > calls->plan_bytes - calls->plans_used)
        plan->problem = "there was no room for its patches; name fewer files in --count-in";
    if (plan->problem) {
        plan->answer = WIRE_LEAVE_ALONE;
        report_failure(calls, plan, plan->problem);
    } else {
        plan->answer = calls->plans_used;
        memcpy(calls->plans + calls->plans_used, g_bytes_get_data(plan->bytes, NULL), size);
        calls->plans_used += (uint32_t)(size + PLAN_ALIGNMENT - 1) & -(uint32_t)PLAN_ALIGNMENT;
    }
    answer_askers(calls, plan);
}

/* `libm` stands for libm.so.6 too, and `libz.so.1` for the libz.so.1.2.13 that it links to. */
static bool matches(const char *pattern, const Module *module)
{
    g_autofree char *versioned = g_strconcat(pattern, ".*", NULL);
    const char *subject = strchr(pattern, '/') ? module->file.path : module->name;
    return g_pattern_match_simple(pattern, subject) || g_pattern_match_simple(versioned, subject);
}

static bool is_wanted(Calls *calls, const Module *module, WireRole role)
{
    if (role == ROLE_AGENT || g_str_equal(module->name, "[vdso]"))
        return false;
    bool is_named = false;
    for (size_t i = 0; role != ROLE_LOADER && calls->patterns && calls->patterns[i]; i++)
        if (matches(calls->patterns[i], module))
            is_named = calls->has_matched[i] = true;
    return is_named || role != ROLE_LIBRARY;
}

static void take_loaded(Calls *calls, const WireLoaded *record, const Module *module)
{
    programs_note_loaded(calls->programs, record->program, module, record->role);
    if (calls->counts->answers[record->module] != WIRE_NO_ANSWER)
        return;
    if (!is_wanted(calls, module, record->role)) {
        calls->counts->answers[record->module] = WIRE_LEAVE_ALONE;
        return;
    }
    FilePlan *plan = planner_ask(calls->planner, module, record->role);
    g_array_append_val(plan->askers, record->module);
    if (plan->is_ready)
        answer_askers(calls, plan);
}

static void take_patched(Calls *calls, const WireLoaded *record, const Module *module)
{
    static const char *const problems[PATCH_OUTCOMES] = {
        [PATCH_NO_ROOM] = "there was no room for the stubs within 2 GB of its code",
        [PATCH_FORBIDDEN] = "SELinux or MemoryDenyWriteExecute forbids making its code writable",
        [PATCH_DIFFERS] = "its code in memory is not the file's, as under a debugger's breakpoints",
        [PATCH_SHADOW_STACK] = "the process has a shadow stack; turn it off in GLIBC_TUNABLES",
    };
    FilePlan *plan = planner_ask(calls->planner, module, record->role);
    if (!plan->is_ready || plan->problem || record->outcome >= PATCH_OUTCOMES)
        return;
    if (record->outcome != PATCH_DONE) {
        report_failure(calls, plan, problems[record->outcome]);
        return;
    }
    programs_note_patched(calls->programs, record->program, plan);
    if (!plan->was_applied && plan->role != ROLE_LOADER)
        report_success(calls, plan);
    plan->was_applied = true;
    const Thread *thread = agent_tasks_sender(calls->records, &record->header);
    if (thread && thread->process->space)
        detours_add_stubs(
            address_space_detours(thread->process->space),
            &(WireStubs){g_bytes_get_data(plan->bytes, NULL), record->stubs, record->bias});
}

static void take(Collector *self, WireHeader *header, size_t size)
{
    Calls *calls = (Calls *)self;
    if (header->type == WIRE_CALLS_COUNTER && size >= sizeof(WireCounter))
        harvest_note_counter(calls->harvest, (const WireCounter *)header);
    const WireLoaded *record = (const WireLoaded *)header;
    if (header->type == WIRE_CALLS_COUNTER || size < sizeof *record ||
        record->module >= WIRE_ANSWER_SLOTS)
        return;
    uint32_t id =
        location_module(agent_records_location(calls->records, location_make(record->module, 0)));
    if (id == 0) {
        calls->counts->answers[record->module] = WIRE_LEAVE_ALONE;
        calls->shared->missed_files++;
    } else if (header->type == WIRE_CALLS_LOADED) {
        take_loaded(calls, record, modules_get(calls->profile->modules, id));
    } else {
        take_patched(calls, record, modules_get(calls->profile->modules, id));
    }
}

static int64_t poll_calls(Collector *self, int64_t now_ns)
{
    Calls *calls = (Calls *)self;
    for (FilePlan *plan = NULL; (plan = planner_take_ready(calls->planner));)
        publish(calls, plan);
    calls->shared->pulse++;
    if (atomic_exchange(&calls->shared->waiters, 0))
        syscall(SYS_futex, &calls->shared->pulse, FUTEX_WAKE, INT_MAX);

    int64_t delay_left_ns = calls->profile->start_ns - now_ns;
    if (!calls->has_begun && delay_left_ns <= 0) {
        if (calls->profile->run.delay_ns > 0)
            harvest_take(calls->harvest, HARVEST_DISCARD);
        calls->has_begun = true;
    }
    if (planner_is_busy(calls->planner))
        return NS_PER_MS / 2;
    return calls->has_begun ? INT64_MAX : delay_left_ns;
}

static void warn_of_patterns(Calls *calls)
{
    g_autoptr(GString) unmatched = g_string_new(NULL);
    for (size_t i = 0; calls->patterns && calls->patterns[i]; i++)
        if (!calls->has_matched[i])
            g_string_append_printf(unmatched, "%s'%s'", unmatched->len ? ", " : "",
                                   calls->patterns[i]);
    if (unmatched->len > 0)
        profile_warn(calls->profile, "calls-pattern",
                     "No loaded library matches --count-in %s. Give a file's name, as in libz or "
                     "'libgtk*'; ldd lists them.",
                     unmatched->str);
}

static void settle(Collector *self, G_GNUC_UNUSED int64_t now_ns, bool last)
{
    Calls *calls = (Calls *)self;
    programs_settle(calls->programs);
    HarvestMode mode = !calls->has_begun ? HARVEST_DISCARD : last ? HARVEST_LAST : HARVEST_SO_FAR;
    uint64_t lost = harvest_take(calls->harvest, mode) + calls->shared->lost_calls;
    if (lost > 0)
        profile_warn(calls->profile, "calls-lost",
                     "Counts are too low: %" G_GUINT64_FORMAT " calls found no room in the tables. "
                     "Name fewer files in --count-in, use fewer threads, or lift `ulimit -v`.",
                     lost);
    if (calls->shared->missed_files > 0)
        profile_warn(calls->profile, "calls-missed",
                     "Counts may be too low: %" G_GUINT64_FORMAT " times a file ran unpatched, "
                     "because Dwell was stopped, or out of reach or memory. Record again.",
                     (uint64_t)calls->shared->missed_files);
    if (last) {
        warn_of_patterns(calls);
        planner_warn_of_patterns(calls->planner);
    }
}

static void free_calls(Collector *self)
{
    Calls *calls = (Calls *)self;
    harvest_free(calls->harvest);
    programs_free(calls->programs);
    planner_free(calls->planner);
    shmdt(calls->counts);
    g_free(calls->has_matched);
    g_free(calls);
}

static WireCounts *create_segment(WireCallsShared *shared, GError **error)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_AS, &limit);
    uint32_t shrinking = limit.rlim_cur == RLIM_INFINITY ? 1 : SHRINKING_UNDER_LIMIT;
    shared->page_count = WIRE_PAGE_LIMIT / shrinking;
    shared->plan_bytes = PLAN_BYTES / shrinking;
    shared->segment =
        shmget(IPC_PRIVATE, wire_plans_offset(shared->page_count) + shared->plan_bytes,
               SHM_NORESERVE | 0600);
    void *counts = shared->segment < 0 ? (void *)-1 : shmat(shared->segment, NULL, 0);
    int cause = errno;
    shmctl(shared->segment, IPC_RMID, NULL);
    if (counts != (void *)-1)
        return counts;
    g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                "cannot create System V shared memory for the call counts: %s.\n"
                "See `ipcs -l` for the limits.",
                g_strerror(cause));
    return NULL;
}

/* `timing` is NULL unless functions are traced. */
static Collector *calls_collector_new(AgentRecords *records, WireShared *shared,
                                      const Analyses *analyses, Collector *timing, GError **error)
{
    WireCounts *counts = create_segment(&shared->calls, error);
    if (!counts)
        return NULL;
    char **patterns = analyses->counted_modules;
    shared->calls.patches_libraries = patterns != NULL;
    shared->calls.pulse = 1;
    Calls *calls = g_new(Calls, 1);
    *calls = (Calls){
        .base = {WIRE_FAMILY_CALLS, take, poll_calls, settle, free_calls},
        .records = records,
        .profile = records->tasks->profile,
        .shared = &shared->calls,
        .counts = counts,
        .plans = (uint8_t *)counts + wire_plans_offset(shared->calls.page_count),
        .plan_bytes = shared->calls.plan_bytes,
        .plans_used = PLAN_ALIGNMENT,
        .patterns = patterns,
        .has_matched = g_new0(bool, patterns ? g_strv_length(patterns) : 0),
        .planner = planner_new(records->tasks->profile, analyses->traced, timing,
                               shared->calls.plan_bytes),
    };
    calls->programs = programs_new(calls->profile, calls->planner);
    calls->harvest = harvest_new(records, calls->shared, counts, calls->programs);
    return &calls->base;
}

bool call_collectors_add(GPtrArray *collectors, AgentRecords *records, WireShared *shared,
                         const Analyses *analyses, GError **error)
{
    Collector *timing = NULL;
    if (records->duties & WIRE_TIMING) {
        timing = timing_collector_new(records, shared, analyses, error);
        if (!timing)
            return false;
        g_ptr_array_add(collectors, timing);
    }
    Collector *calls = calls_collector_new(records, shared, analyses, timing, error);
    if (calls)
        g_ptr_array_add(collectors, calls);
    return calls != NULL;
}
