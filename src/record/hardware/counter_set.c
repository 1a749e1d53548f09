/* The kernel's own "time enabled" cannot scale these counts. An event that is bound to a CPU is
 * enabled while its thread runs on any other, and before Linux 6.15 a child that ends while its
 * event waits for a counter takes that time with it. So a stopwatch, a software event that never
 * waits, is opened beside the counters, and its time running is what theirs could have been. */
#include "record/hardware/counter_set.h"

#include <sys/sysinfo.h>
#include <unistd.h>

#include "record/clock.h"
#include "store/rows.h"

/* The stopwatch starts and stops a moment apart from a counter. Taking turns costs far more. */
#define SHARE_OF_WHOLE_RUN 0.98

#define MOST_SCALING 20
#define TIME_FOR_ANY_GENERIC_EVENT_NS (10 * NS_PER_MS)

CounterSet *counter_set_new(const EventList *events, const PerfAccess *access)
{
    /* No program starts without a fault, so its count also tells whether one was watched at all. */
    PmuEvent stopwatch = {.pmu = pmus_named(events->pmus, "software"),
                          .code = {PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_PAGE_FAULTS}}};
    CounterSet *set = g_new(CounterSet, 1);
    *set = (CounterSet){
        .events = events,
        .counters = g_ptr_array_new_with_free_func((GDestroyNotify)counter_free),
        .stopwatch = counter_new(0, &stopwatch, access),
    };
    for (guint i = 0; i < events->events->len; i++)
        g_ptr_array_add(set->counters,
                        counter_new(i + 1, &g_array_index(events->events, PmuEvent, i), access));
    return set;
}

void counter_set_free(CounterSet *set)
{
    g_ptr_array_unref(set->counters);
    counter_free(set->stopwatch);
    g_free(set);
}

bool counter_set_counts_anything(const CounterSet *set)
{
    for (guint i = 0; i < set->counters->len; i++) {
        if (!((const Counter *)set->counters->pdata[i])->problem)
            return true;
    }
    return false;
}

static const OpenEvent *last_opened(const Counter *counter)
{
    return &g_array_index(counter->opened, OpenEvent, counter->opened->len - 1);
}

/* Returns the descriptor, or -1 with errno set. */
static int open_event(Counter *counter, const PerfTarget *target, int cpu, int leader)
{
    OpenEvent event = {perf_event_open_for(&counter->description, target, cpu, leader), cpu};
    if (event.fd >= 0 && perf_event_is_near_limit(event.fd)) {
        close(event.fd);
        errno = EMFILE;
        return -1;
    }
    if (event.fd >= 0)
        g_array_append_val(counter->opened, event);
    return event.fd;
}

/* Sets `fds` by id, for the counters that it opens. Returns false if the target has ended. */
static bool open_counters(CounterSet *set, const PerfTarget *target, int cpu, int *fds)
{
    bool is_machine = target->tid < 0 && target->cgroup < 0;
    for (guint i = 0; i < set->counters->len; i++) {
        Counter *counter = set->counters->pdata[i];
        if (!counter->problem && counter->event.pmu->is_shared && !is_machine)
            counter->problem = g_strdup("it belongs to the whole machine; use --system");
        if (counter->problem || !counter_runs_on(counter, cpu))
            continue;
        fds[counter->id] = open_event(counter, target, cpu, fds[counter->leader->id]);
        if (fds[counter->id] < 0 && errno == ESRCH)
            return false;
        if (fds[counter->id] < 0 ||
            (set->opened && !set->opened(set->context, counter, target, last_opened(counter)))) {
            counter_refuse(counter, errno);
            fds[counter->id] = -1;
        }
    }
    return true;
}

/* Returns 0 or the error. */
static int follow_on(CounterSet *set, const PerfTarget *target, int cpu)
{
    int stopwatch = open_event(set->stopwatch, target, cpu, -1);
    if (stopwatch < 0)
        return errno == ENODEV ? 0 : errno; /* the CPU is offline */
    guint ids = set->counters->len + 1;
    g_autofree int *fds = memset(g_new(int, ids), -1, ids * sizeof *fds);
    if (!open_counters(set, target, cpu, fds))
        return ESRCH;
    if (target->from_exec)
        return 0;
    for (guint id = 1; id < ids; id++) {
        if (fds[id] >= 0)
            perf_event_enable(fds[id]);
    }
    perf_event_enable(stopwatch);
    return 0;
}

/* The events that follow threads need descriptors too. */
static bool has_room_for_another(const CounterSet *set)
{
    return set->stopwatch->opened->len == 0 ||
           last_opened(set->stopwatch)->fd < getdtablesize() / 2;
}

int counter_set_follow(CounterSet *set, const PerfTarget *target)
{
    if (!counter_set_counts_anything(set))
        return 0;
    if (!has_room_for_another(set)) {
        set->missed_targets++;
        return 0;
    }
    bool by_cpu = set->opened || target->tid < 0 || pmus_are_hybrid(set->events->pmus);
    int cause = by_cpu ? 0 : follow_on(set, target, -1);
    for (int cpu = 0, cpus = get_nprocs_conf(); by_cpu && cause == 0 && cpu < cpus; cpu++)
        cause = follow_on(set, target, cpu);
    for (guint i = 0; cause != 0 && cause != ESRCH && i < set->counters->len; i++)
        counter_refuse(set->counters->pdata[i], cause);
    set->followed_targets += cause == 0;
    return cause;
}

void counter_set_restart(CounterSet *set)
{
    for (guint i = 0; i < set->counters->len; i++)
        counter_restart(set->counters->pdata[i]);
    counter_restart(set->stopwatch);
}

static void withhold(StoreCounter *row, const char *problem)
{
    row->problem = problem;
    row->count = STORE_UNKNOWN;
    row->running_ns = 0;
    row->is_sampled = row->is_precise = false;
}

/* Fair turns give each group more. With less, it has seen only how short processes start. */
static bool was_starved(const CounterSet *set, int64_t running_ns, int64_t possible_ns)
{
    return running_ns * MAX(MOST_SCALING, 2 * set->counters->len) < possible_ns;
}

/* A visit to another kind of core is often too brief for every group to have a turn there. */
static void scale(const CounterSet *set, StoreCounter *row, int64_t possible_ns, int64_t watched_ns)
{
    bool is_starved = was_starved(set, row->running_ns, possible_ns);
    bool is_whole =
        (double)row->running_ns >= SHARE_OF_WHOLE_RUN * (double)possible_ns ||
        (is_starved && (double)possible_ns < (1 - SHARE_OF_WHOLE_RUN) * (double)watched_ns);
    row->enabled_ns = is_whole ? row->running_ns : possible_ns;
    if (is_whole)
        return;
    if (is_starved)
        withhold(row, "it hardly got a turn on the PMU; name fewer events, run for longer, or free "
                      "a counter with `sudo sysctl kernel.nmi_watchdog=0`");
    else
        row->count = (int64_t)((double)row->count * (double)possible_ns / (double)row->running_ns);
}

/* A hypervisor lets an event that it withholds be opened, and so does PEBS one that it lacks. Both
 * are for processors with one kind of core; on others, a visit may truly cause no miss. */
static void doubt_zero(const CounterSet *set, const Counter *counter, StoreCounter *row)
{
    if (row->count != 0 || row->running_ns < TIME_FOR_ANY_GENERIC_EVENT_NS ||
        counter->description.type != PERF_TYPE_HARDWARE || pmus_are_hybrid(set->events->pmus))
        return;
    withhold(row, counter->event.modifiers.precision && counter->description.precise_ip
                      ? "the PMU took it, but never counted one; leave out :p"
                      : "the PMU took it, but never counted one, as when a hypervisor withholds "
                        "it; a bare-metal machine has more");
}

/* `rows` holds the counters before it, and so its leader. */
static StoreCounter read_counter(const CounterSet *set, const Counter *counter, int64_t watched_ns,
                                 const StoreCounter *rows, GStringChunk *text)
{
    const Pmu *pmu = counter->event.pmu;
    StoreCounter row = {
        .id = counter->id,
        .name = g_string_chunk_insert(text, counter->event.name),
        .pmu = pmu && !(pmu->is_unlisted && counter->problem)
                   ? g_string_chunk_insert(text, pmu->name)
                   : NULL,
        .problem = counter->problem ? g_string_chunk_insert(text, counter->problem) : NULL,
        .count = STORE_UNKNOWN,
        .is_sampled = counter_is_sampled(counter),
        .is_precise =
            counter_is_sampled(counter) && !event_is_clock(&counter->event) &&
            (counter_is_software(counter) || counter->description.precise_ip >= PMU_NO_SKID),
        .sees_kernel = !counter->description.exclude_kernel,
    };
    if (counter->problem)
        return row;
    const StoreCounter *leader =
        counter->leader != counter && !rows[counter->leader->id - 1].problem
            ? &rows[counter->leader->id - 1]
            : NULL;
    /* The stopwatch is read first, so that a program that runs on cannot make it the longer. */
    int64_t possible_ns = leader ? leader->enabled_ns
                          : counter_is_software(counter)
                              ? 0
                              : (int64_t)counter_read(set->stopwatch, counter).running_ns;
    Reading reading = counter_read(counter, counter);
    row.running_ns = leader ? leader->running_ns : (int64_t)reading.running_ns;
    row.lost_samples = (int64_t)reading.lost_samples;
    row.count = (int64_t)reading.count;
    scale(set, &row, possible_ns, watched_ns);
    doubt_zero(set, counter, &row);
    return row;
}

/* The zero of cores on which nothing ran must not pass for the count of an event that the other
 * cores failed to count. */
static void withhold_idle_zeros(StoreCounter *rows, guint count)
{
    for (guint i = 0; i < count; i++) {
        for (guint j = 0; j < count && !rows[i].problem && rows[i].enabled_ns == 0; j++) {
            if (rows[j].problem && g_str_equal(rows[i].name, rows[j].name))
                withhold(&rows[i], rows[j].problem);
        }
    }
}

void counter_set_read(const CounterSet *set, GArray *rows, GStringChunk *text)
{
    guint first = rows->len;
    g_array_set_size(rows, first + set->counters->len);
    StoreCounter *own = &g_array_index(rows, StoreCounter, first);
    int64_t watched_ns = (int64_t)counter_read(set->stopwatch, set->stopwatch).running_ns;
    for (guint i = 0; i < set->counters->len; i++)
        own[i] = read_counter(set, set->counters->pdata[i], watched_ns, own, text);
    withhold_idle_zeros(own, set->counters->len);
}

void counter_set_void_rows(GArray *rows)
{
    for (guint i = 0; i < rows->len; i++) {
        StoreCounter *row = &g_array_index(rows, StoreCounter, i);
        row->problem = row->problem ?: COUNTER_CHANGED_USER;
        row->count = STORE_UNKNOWN;
    }
}

char *counter_set_warning(const CounterSet *set)
{
    if (set->missed_targets == 0)
        return NULL;
    return g_strdup_printf("Events were counted in only %d of %d threads, for lack of descriptors. "
                           "Raise `ulimit -Hn`, or name fewer events.",
                           set->followed_targets, set->followed_targets + set->missed_targets);
}
