/* The locks that threads spend their time waiting for, and who held them. */
#include "analysis/findings/rules.h"

#define MOST_LOCKS 2
#define LEAST_SHARE 0.1 /* of the elapsed time, and of a waiting thread's life */
#define WAITS_EXAMINED 500
#define PAUSES_EXAMINED 20000

typedef struct {
    const Result *result;
    uint32_t object_id;
    int64_t waits, wait_ns;
    /* The threads that lost a notable part of their lives to it. */
    uint32_t victims, victim_id;
    int64_t victim_wait_ns, victim_life_ns;
    uint32_t waiter_frame, holder_function;
} Contention;

static uint32_t caller_function(const Result *result, uint32_t stack_id)
{
    return result->frames[caller_frame(result, stack_id)].function_id;
}

static Contention measure_contention(const Result *result, uint32_t object_id)
{
    Contention lock = {.result = result, .object_id = object_id};
    g_autofree int64_t *by_thread = g_new0(int64_t, result->thread_count);
    g_autofree int64_t *by_waiter = g_new0(int64_t, result->frame_count);
    g_autofree int64_t *by_holder = g_new0(int64_t, result->function_count);
    for (uint32_t i = 1; i < result->wait_total_count; i++) {
        const ResultWaitTotal *total = &result->wait_totals[i];
        if (total->object_id != object_id)
            continue;
        lock.waits += total->count;
        lock.wait_ns += total->wait_ns;
        by_thread[total->thread_id] += total->wait_ns;
        by_waiter[caller_frame(result, total->stack_id)] += total->wait_ns;
        by_holder[caller_function(result, total->holder_stack_id)] += total->wait_ns;
    }
    lock.waiter_frame = index_of_greatest(by_waiter, result->frame_count);
    lock.holder_function = index_of_greatest(by_holder, result->function_count);
    for (uint32_t id = 1; id < result->thread_count; id++) {
        int64_t life_ns = thread_lifetime_ns(result, id);
        if (!(share_of(by_thread[id], life_ns) >= LEAST_SHARE))
            continue;
        lock.victims++;
        lock.victim_id = id;
        lock.victim_wait_ns += by_thread[id];
        lock.victim_life_ns += life_ns;
    }
    return lock;
}

/* Waits for the lock, beside the pauses of the function that held it. */
typedef struct {
    const Contention *lock;
    bool *under_holder; /* by stack */
    GArray *waits, *pauses;
} Overlap;

static const char *name_pause(const char *reason)
{
    static const char *const io[] = {"file", "pipe", "socket", "terminal", "poll", NULL};
    if (g_strv_contains(io, reason))
        return "I/O";
    return g_str_equal(reason, "sleep") ? "a sleep" : NULL;
}

static void gather_overlap(const StoreWait *wait, void *context)
{
    const Overlap *overlap = context;
    const Contention *lock = overlap->lock;
    if (wait->object_id == lock->object_id) {
        if (overlap->waits->len < WAITS_EXAMINED && overlap->under_holder[wait->holder_stack_id] &&
            wait->wait_ns >= lock->wait_ns / MAX(lock->waits, 1) / 2)
            g_array_append_vals(overlap->waits, wait, 1);
    } else if (overlap->pauses->len < PAUSES_EXAMINED && overlap->under_holder[wait->stack_id] &&
               name_pause(wait->reason)) {
        g_array_append_vals(overlap->pauses, wait, 1);
    }
}

static const char *judge_overlap(const Overlap *overlap)
{
    int64_t waited_ns = 0, paused_ns = 0, longest_ns = 0;
    const char *name = NULL;
    for (unsigned i = 0; i < overlap->waits->len; i++) {
        const StoreWait *wait = &g_array_index(overlap->waits, StoreWait, i);
        int64_t shared_ns = 0;
        for (unsigned j = 0; j < overlap->pauses->len && shared_ns < wait->wait_ns; j++) {
            const StoreWait *pause = &g_array_index(overlap->pauses, StoreWait, j);
            int64_t ns = MIN(wait->end_ns, pause->end_ns) - MAX(wait->start_ns, pause->start_ns);
            if (pause->thread_id != wait->holder_thread_id || ns <= 0)
                continue;
            shared_ns += MIN(ns, pause->wait_ns);
            name = ns > longest_ns ? name_pause(pause->reason) : name;
            longest_ns = MAX(longest_ns, ns);
        }
        waited_ns += wait->wait_ns;
        paused_ns += MIN(shared_ns, wait->wait_ns);
    }
    return paused_ns >= waited_ns / 2 ? name : NULL;
}

/* Names what the holder was blocked in while others waited, if it mostly was. The timeline is read
 * only if the totals show that it ever was. */
static bool find_pause(const Contention *lock, const char **name, GError **error)
{
    const Result *result = lock->result;
    g_autofree bool *is_holder = g_new0(bool, result->function_count);
    is_holder[lock->holder_function] = true;
    g_autofree bool *under_holder = stacks_under(result, is_holder);
    bool ever = false;
    for (uint32_t i = 1; i < result->wait_total_count; i++)
        ever |= under_holder[result->wait_totals[i].stack_id] &&
                name_pause(result->wait_totals[i].reason);
    g_autoptr(GArray) waits = g_array_new(false, false, sizeof(StoreWait));
    g_autoptr(GArray) pauses = g_array_new(false, false, sizeof(StoreWait));
    Overlap overlap = {lock, under_holder, waits, pauses};
    if (ever && !result_visit_waits(result, 0, INT64_MAX, gather_overlap, &overlap, error))
        return false;
    *name = judge_overlap(&overlap);
    return true;
}

static char *name_victims(const Contention *lock)
{
    const StoreThread *thread = &lock->result->threads[lock->victim_id];
    if (lock->victims > 1)
        return g_strdup_printf("%s threads' time", units_count(lock->victims).text);
    if (lock->result->process_count == 2 && thread->tid == lock->result->processes[1].pid)
        return g_strdup("main's time");
    g_autofree char *name = phrase_thread(lock->result, lock->victim_id);
    return g_strdup_printf("the time of %s", name);
}

static void add_finding(const Inquiry *inquiry, const Contention *lock, const char *pause)
{
    const Result *result = lock->result;
    g_autofree char *victims = name_victims(lock);
    g_autofree char *object = object_display_name(result, lock->object_id);
    g_autofree char *line = phrase_line(result, lock->waiter_frame);
    g_autoptr(GString) rest = g_string_new(NULL);
    if (result->objects[lock->object_id].name && *line)
        g_string_append(rest, line);
    else if (lock->waiter_frame)
        g_string_printf(rest, ", in %s%s", phrase_function(result, lock->waiter_frame), line);
    if (lock->holder_function)
        g_string_append_printf(rest, ", held by %s()",
                               result->functions[lock->holder_function].name);
    if (pause)
        g_string_append_printf(rest, " across %s", pause);
    double share = MIN(share_of(lock->victim_wait_ns, lock->victim_life_ns), 1);
    int64_t cost_ns = MIN(lock->victim_wait_ns, (int64_t)(share * (double)inquiry->elapsed_ns));
    inquiry_add(inquiry, (Finding){.kind = "lock", .cost_ns = cost_ns, .view = "locks"},
                "%s of %s is spent waiting for %s%s.",
                percent_of(lock->victim_wait_ns, lock->victim_life_ns).text, victims, object,
                rest->str);
}

bool find_contended_locks(const Inquiry *inquiry, GError **error)
{
    const Result *result = inquiry->result;
    g_autofree int64_t *by_object = g_new0(int64_t, result->object_count + 1);
    for (uint32_t i = 1; i < result->wait_total_count; i++) {
        const ResultWaitTotal *total = &result->wait_totals[i];
        if (total->object_id && g_str_equal(total->reason, "lock"))
            by_object[total->object_id] += total->wait_ns;
    }
    for (int i = 0; i < MOST_LOCKS; i++) {
        uint32_t id = index_of_greatest(by_object, result->object_count);
        if (!is_notable(by_object[id], LEAST_SHARE, inquiry->elapsed_ns))
            break;
        by_object[id] = 0;
        Contention lock = measure_contention(result, id);
        const char *pause = NULL;
        if (!is_notable(lock.victim_wait_ns, LEAST_SHARE, inquiry->elapsed_ns))
            continue;
        if (lock.holder_function && !find_pause(&lock, &pause, error))
            return false;
        add_finding(inquiry, &lock, pause);
    }
    return true;
}
