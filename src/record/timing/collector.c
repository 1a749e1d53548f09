/* Reads the times of traced calls out of the memory in which the probes add them up. */
#include <sys/shm.h>

#include "record/agent/agent_tasks.h"
#include "record/clock.h"
#include "record/error.h"
#include "record/timing/refusal.h"
#include "record/timing/spans.h"
#include "record/timing/tick_clock.h"
#include "record/timing/traced.h"

/* No honest sum comes near this, and no sum of such sums overflows. */
#define FIGURE_LIMIT (INT64_C(1) << 61)

enum {
    NAMES_IN_WARNING = 5,
};

typedef struct {
    CodeLocation location;
    char *name;
    StoreTiming row; /* `abandoned` is filled in as it is put */
    int64_t entered;
    bool has_least;
    bool has_changed;
} TracedFunction;

/* A tally, as far as it has been added to its function. */
typedef struct {
    uint64_t entered;
    uint64_t untimed;
    uint64_t total_ns;
    uint64_t calls;
    uint64_t buckets[TIMING_BUCKETS];
} TallyRead;

typedef struct {
    GString *names;
    int count;
} NameList;

typedef struct {
    Collector base;
    AgentRecords *records;
    Profile *profile;
    const WireTimingShared *shared;
    WireTimingArea *area;
    TickClock clock;
    Examiner *examiner;
    GHashTable *numbers;    /* by location: what timing_admit answered */
    GArray *functions;      /* TracedFunction, by number */
    GPtrArray *tallies;     /* TallyRead */
    GHashTable *thread_ids; /* by the probe's number for the thread */
    NameList refused[REFUSALS];
    int64_t calls;
} TimingCollector;

static void name_list_add(NameList *list, const char *name)
{
    if (!list->names)
        list->names = g_string_new(NULL);
    if (list->count++ < NAMES_IN_WARNING)
        g_string_append_printf(list->names, "%s%s", list->count > 1 ? ", " : "", name);
}

static char *name_list_text(const NameList *list)
{
    int more = list->count - NAMES_IN_WARNING;
    return more > 0 ? g_strdup_printf("%s and %d more", list->names->str, more)
                    : g_strdup(list->names->str);
}

static void name_list_clear(NameList *list)
{
    if (list->names)
        g_string_free(list->names, true);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NameList, name_list_clear)

static void refuse(TimingCollector *self, Refusal refusal, const char *name)
{
    static const struct {
        const char *topic, *reason;
    } texts[REFUSALS] = {
        [REFUSAL_NOT_CALLED] = {"trace-not-called", "Such code is not entered by a call."},
        [REFUSAL_READS_RETURN] = {"trace-reads-return",
                                  "Such a function uses its own return address, which timing "
                                  "replaces. Trace its caller."},
        [REFUSAL_ENDS_IN_LOADER] =
            {"trace-loader", "Such a function ends by jumping to dlopen or dlsym, which go "
                             "by the return address that timing replaces. Trace its caller."},
        [REFUSAL_OWN_HANDLERS] = {"trace-own-handlers",
                                  "That file catches exceptions in a way of its own, as LuaJIT "
                                  "does, which timing would upset."},
        [REFUSAL_IS_CLOCK] = {"trace-clock", "Calls are timed with that very function here."},
        [REFUSAL_TOO_MANY] =
            {"trace-too-many",
             "At most 8,192 functions are timed. Give --trace a narrower pattern."},
    };
    name_list_add(&self->refused[refusal], name);
    g_autofree char *names = name_list_text(&self->refused[refusal]);
    profile_warn(self->profile, texts[refusal].topic, "Not timed: %s. %s", names,
                 texts[refusal].reason);
}

static Refusal judge(TimingCollector *self, const Module *module, uint64_t address, uint64_t size,
                     const char *name)
{
    if (self->functions->len == TIMING_FUNCTION_LIMIT)
        return REFUSAL_TOO_MANY;
    if (!self->clock.counts_cycles && g_str_has_prefix(module->name, "libc.") &&
        strstr(name, "clock_gettime"))
        return REFUSAL_IS_CLOCK;
    return examiner_judge(self->examiner, module, address, size);
}

int timing_admit(Collector *timing, const Module *module, uint64_t address, uint64_t size,
                 const char *name)
{
    TimingCollector *self = (TimingCollector *)timing;
    CodeLocation location = location_make(module->id, address);
    void *known = NULL;
    if (g_hash_table_lookup_extended(self->numbers, GSIZE_TO_POINTER(location), NULL, &known))
        return GPOINTER_TO_INT(known);

    Refusal refusal = judge(self, module, address, size, name);
    int number = refusal == REFUSAL_NONE ? (int)self->functions->len : -1;
    g_hash_table_insert(self->numbers, GSIZE_TO_POINTER(location), GINT_TO_POINTER(number));
    if (refusal == REFUSAL_NONE)
        g_array_append_vals(self->functions, &(TracedFunction){location, g_strdup(name)}, 1);
    else
        refuse(self, refusal, name);
    return number;
}

static TracedFunction *function_numbered(const TimingCollector *self, uint32_t number)
{
    return number < self->functions->len ? &g_array_index(self->functions, TracedFunction, number)
                                         : NULL;
}

static void take(Collector *collector, WireHeader *record, size_t size)
{
    TimingCollector *self = (TimingCollector *)collector;
    const Thread *thread = agent_tasks_sender(self->records, record);
    if (!thread)
        return;
    AddressSpace *space = thread->process->space;
    const void *body = record;
    if (record->type == WIRE_TIMING_THREAD && size >= sizeof(WireTimingThread))
        g_hash_table_insert(self->thread_ids,
                            GSIZE_TO_POINTER(((const WireTimingThread *)body)->number),
                            GUINT_TO_POINTER(thread->row.id));
    else if (record->type == WIRE_TIMING_LAYOUT && size >= sizeof(WireTimingLayout) && space)
        detours_add_probe(address_space_detours(space), body);
    else if (record->type == WIRE_TIMING_RETURN && size >= sizeof(WireTimingReturn) && space)
        detours_add_return(address_space_detours(space), body);
}

static int64_t follow_delay(Collector *collector, int64_t now_ns)
{
    TimingCollector *self = (TimingCollector *)collector;
    int64_t wait_ns = self->profile->start_ns - now_ns;
    if (wait_ns <= 0 && self->area->is_paused)
        self->area->is_paused = false;
    return wait_ns > 0 ? wait_ns : INT64_MAX;
}

/* Adds to `sum` what `figure` has grown by since it was `*read`, and returns that. */
static int64_t add_growth(int64_t *sum, const _Atomic uint64_t *figure, uint64_t *read)
{
    uint64_t growth = *figure - *read;
    if (growth >= (uint64_t)(FIGURE_LIMIT - *sum))
        return 0;
    *read += growth;
    *sum += (int64_t)growth;
    return (int64_t)growth;
}

static void read_tally(TimingCollector *self, const WireTally *tally, TallyRead *read)
{
    TracedFunction *function = function_numbered(self, tally->function_plus_one - 1);
    if (!function || (tally->entered == read->calls && tally->untimed == read->untimed))
        return;
    StoreTiming *row = &function->row;
    Batch *batch = self->profile->batch;
    row->callee_id = stack_tree_location(self->profile->stacks, batch, function->location);
    function->has_changed = true;
    /* In the reverse of the order in which a probe writes, so that each call is in all of them. */
    for (uint32_t i = 0; i < TIMING_BUCKETS; i++) {
        if (tally->buckets[i] == read->buckets[i])
            continue;
        StoreTimingBucket bucket = {row->callee_id, timing_bucket_start_ns(i),
                                    timing_bucket_start_ns(i + 1),
                                    add_growth(&row->calls, &tally->buckets[i], &read->buckets[i])};
        read->calls += (uint64_t)bucket.calls;
        g_array_append_val(batch->timing_buckets, bucket);
    }
    add_growth(&row->total_ns, &tally->total_ns, &read->total_ns);
    if (read->calls > 0) {
        int64_t least_ns = (int64_t)MIN(~tally->inverted_least_ns, (uint64_t)FIGURE_LIMIT);
        row->least_ns = function->has_least ? MIN(row->least_ns, least_ns) : least_ns;
        row->most_ns = MAX(row->most_ns, (int64_t)MIN(tally->most_ns, (uint64_t)FIGURE_LIMIT));
        function->has_least = true;
    }
    add_growth(&function->entered, &tally->entered, &read->entered);
    add_growth(&row->untimed, &tally->untimed, &read->untimed);
}

static void put_timings(TimingCollector *self)
{
    g_auto(NameList) partly_timed = {0};
    self->calls = 0;
    for (guint i = 0; i < self->functions->len; i++) {
        TracedFunction *function = function_numbered(self, i);
        StoreTiming *row = &function->row;
        self->calls = MIN(self->calls + row->calls, FIGURE_LIMIT);
        if (row->untimed > 0)
            name_list_add(&partly_timed, function->name);
        if (!function->has_changed)
            continue;
        function->has_changed = false;
        row->abandoned = MAX(function->entered - row->calls, 0);
        row->probe_ns = self->area->probe_ns;
        g_array_append_val(self->profile->batch->timings, *row);
    }
    if (partly_timed.count == 0)
        return;
    g_autofree char *names = name_list_text(&partly_timed);
    profile_warn(self->profile, "trace-untimed",
                 "Some calls of %s were not timed: they came after 16 tail calls in a row, or the "
                 "probe had no room for more call sites or deeper stacks. Trace fewer functions.",
                 names);
}

static void put_spans(TimingCollector *self)
{
    Profile *profile = self->profile;
    tick_clock_refine(&self->clock);
    g_autoptr(GArray) spans = spans_gather(self->area);
    for (guint i = 0; i < spans->len; i++) {
        const WireCallSpan *span = &g_array_index(spans, WireCallSpan, i);
        const TracedFunction *function = function_numbered(self, span->function);
        void *thread = g_hash_table_lookup(self->thread_ids, GUINT_TO_POINTER(span->thread_number));
        if (!function || !function->row.callee_id || !thread)
            continue;
        int64_t start_ns = tick_clock_time_ns(&self->clock, span->start_tick);
        int64_t end_ns = tick_clock_time_ns(&self->clock, span->end_tick) - function->row.probe_ns;
        StoreCallSpan row = {profile_time(profile, start_ns),
                             profile_time(profile, MAX(start_ns, end_ns)), GPOINTER_TO_UINT(thread),
                             function->row.callee_id};
        g_array_append_val(profile->batch->call_spans, row);
    }
    profile->run.dropped_call_spans = MAX(self->calls - profile->batch->call_spans->len, 0);
}

static void warn_of_obstacles(const TimingCollector *self)
{
    if (self->shared->hindered_processes[TIMING_SHADOW_STACK] > 0)
        profile_warn(
            self->profile, "trace-shadow-stack",
            "Calls were not timed in a process with a hardware shadow stack, which forbids "
            "replacing a return address. Run it with "
            "GLIBC_TUNABLES=glibc.cpu.hwcaps=-SHSTK.");
    if (self->shared->hindered_processes[TIMING_NO_MEMORY] > 0)
        profile_warn(self->profile, "trace-no-memory",
                     "Calls were not timed in a process that had no address space left for the "
                     "probe. Raise `ulimit -v`.");
}

static void settle(Collector *collector, G_GNUC_UNUSED int64_t now_ns, bool last)
{
    TimingCollector *self = (TimingCollector *)collector;
    if (last)
        self->area->is_paused = true;
    uint32_t used = self->area->tallies_used;
    while (self->tallies->len < MIN(used, TIMING_TALLY_LIMIT))
        g_ptr_array_add(self->tallies, g_new0(TallyRead, 1));
    for (guint i = 0; i < self->tallies->len; i++)
        read_tally(self, &self->area->tallies[i], self->tallies->pdata[i]);
    put_timings(self);
    warn_of_obstacles(self);
    if (last)
        put_spans(self);
}

static void collector_free(Collector *collector)
{
    TimingCollector *self = (TimingCollector *)collector;
    shmdt(self->area);
    examiner_free(self->examiner);
    g_hash_table_unref(self->numbers);
    for (guint i = 0; i < self->functions->len; i++)
        g_free(function_numbered(self, i)->name);
    g_array_unref(self->functions);
    g_ptr_array_unref(self->tallies);
    g_hash_table_unref(self->thread_ids);
    for (size_t i = 0; i < REFUSALS; i++)
        name_list_clear(&self->refused[i]);
    g_free(self);
}

Collector *timing_collector_new(AgentRecords *records, WireShared *shared,
                                G_GNUC_UNUSED const Analyses *analyses, GError **error)
{
    int segment = shmget(IPC_PRIVATE, sizeof(WireTimingArea), SHM_NORESERVE | 0600);
    WireTimingArea *area = segment < 0 ? (void *)-1 : shmat(segment, NULL, 0);
    if (area == (void *)-1)
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "cannot create System V shared memory for --trace: %s.\n"
                    "See `ipcs -l` and `ulimit -v` for the limits.",
                    g_strerror(errno));
    shmctl(segment, IPC_RMID, NULL);
    if (area == (void *)-1)
        return NULL;

    TimingCollector *self = g_new(TimingCollector, 1);
    *self = (TimingCollector){
        .base = {WIRE_FAMILY_TIMING, take, follow_delay, settle, collector_free},
        .records = records,
        .profile = records->tasks->profile,
        .shared = &shared->timing,
        .area = area,
        .clock = tick_clock_choose(),
        .examiner = examiner_new(),
        .numbers = g_hash_table_new(NULL, NULL),
        .functions = g_array_new(false, false, sizeof(TracedFunction)),
        .tallies = g_ptr_array_new_with_free_func(g_free),
        .thread_ids = g_hash_table_new(NULL, NULL),
    };
    area->is_paused = self->profile->run.delay_ns > 0;
    shared->timing.segment = segment;
    shared->timing.counts_cycles = self->clock.counts_cycles;
    shared->timing.tick_scale = (uint64_t)(self->clock.tick_ns * 0x1p32);
    return &self->base;
}
