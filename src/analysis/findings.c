#include "analysis/hardware/findings.h"
#include "analysis/findings/rules.h"
#include "analysis/mpi/library.h"
#include "analysis/waits/hang.h"

#define LEAST_NS 50000000
#define MOST_WAITS_FOR_PATH 200000
#define LEAST_HANG_SHARE 0.25
#define LEAST_PATH_SHARE 0.25
#define MOST_HANG_FRAMES 6

bool is_notable(int64_t ns, double share, int64_t whole_ns)
{
    return ns >= LEAST_NS && whole_ns > 0 && (double)ns >= share * (double)whole_ns;
}

void inquiry_add(const Inquiry *inquiry, Finding finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    finding.text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_array_append_val(inquiry->findings->list, finding);
}

bool inquiry_has(const Inquiry *inquiry, const char *kind)
{
    const GArray *list = inquiry->findings->list;
    for (unsigned i = 0; i < list->len; i++)
        if (g_str_equal(g_array_index(list, Finding, i).kind, kind))
            return true;
    return false;
}

/* A wait for another thread or process says less than what that one is itself waiting for. */
static bool is_second_hand(const StoreWait *wait)
{
    return wait->holder_thread_id || g_str_equal(wait->reason, "join") ||
           g_str_equal(wait->reason, "child") || g_str_equal(wait->reason, "parked");
}

/* A program hangs when every thread that is left has been waiting for a long time. */
static void find_standstill(const Inquiry *inquiry, const GArray *stuck)
{
    const Result *result = inquiry->result;
    g_autofree bool *is_stuck = g_new0(bool, result->thread_count);
    const StoreWait *telling = NULL;
    int64_t still_since_ns = 0;
    for (unsigned i = 0; i < stuck->len; i++) {
        const StoreWait *wait = &g_array_index(stuck, StuckThread, i).wait;
        is_stuck[wait->thread_id] = true;
        if (!telling || (is_second_hand(telling) && !is_second_hand(wait)))
            telling = wait;
        still_since_ns = MAX(still_since_ns, wait->start_ns);
    }
    for (uint32_t id = 1; id < result->thread_count; id++) {
        int64_t end_ns = result->threads[id].end_ns;
        if (!is_stuck[id])
            still_since_ns = MAX(still_since_ns, end_ns < 0 ? inquiry->elapsed_ns : end_ns);
    }
    if (!telling)
        return;
    /* Threads that poll or tick keep a hung program from ever standing wholly still. */
    int64_t still_ns = inquiry->elapsed_ns - still_since_ns;
    int64_t waited_ns = telling->end_ns - telling->start_ns;
    bool is_still = is_notable(still_ns, LEAST_HANG_SHARE, inquiry->elapsed_ns) ||
                    inquiry->cpu_ns < waited_ns / 10;
    if (!is_still || !is_notable(waited_ns, LEAST_HANG_SHARE, inquiry->elapsed_ns))
        return;
    g_autofree char *wait = hang_describe_wait(result, telling);
    g_autofree char *stack = hang_describe_stack(result, telling->stack_id, MOST_HANG_FRAMES);
    inquiry_add(inquiry,
                (Finding){.kind = "hang", .cost_ns = inquiry->elapsed_ns, .view = "deadlocks"},
                "%u wait%s unfinished at the end. After %s, %s, in %s.", stuck->len,
                stuck->len == 1 ? " was" : "s were", units_time(waited_ns).text, wait, stack);
}

static bool find_hangs(const Inquiry *inquiry, GError **error)
{
    g_autoptr(GArray) stuck = hang_find_stuck(inquiry->result, error);
    if (!stuck)
        return false;
    g_autoptr(GPtrArray) deadlocks = g_ptr_array_new_with_free_func(g_free);
    hang_describe_deadlocks(inquiry->result, stuck, deadlocks);
    Finding finding = {.kind = "deadlock", .cost_ns = inquiry->elapsed_ns, .view = "deadlocks"};
    for (unsigned i = 0; i < deadlocks->len; i++)
        inquiry_add(inquiry, finding, "%s", (char *)deadlocks->pdata[i]);
    /* In a result that is not finished, a wait is merely in progress. A rank's open MPI call says
     * more than the wait inside it. */
    if (deadlocks->len == 0 && inquiry->result->run.finished != 0 &&
        inquiry->result->mpi_open_call_count <= 1 && hang_was_cut_short(inquiry->result))
        find_standstill(inquiry, stuck);
    return true;
}

static bool trace_path(const Inquiry *inquiry, GError **error)
{
    const Result *result = inquiry->result;
    int64_t waits = 0;
    for (uint32_t i = 1; i < result->wait_total_count; i++)
        waits += result->wait_totals[i].count;
    if (!result_has_analysis(result, "threading") || !result->run.wait_source ||
        result->rank_count > 2 || waits > MOST_WAITS_FOR_PATH)
        return true;
    g_autoptr(CriticalPath) path = critical_path_new(inquiry->selection, error);
    if (path)
        inquiry->findings->path = critical_path_functions(path);
    return path != NULL;
}

/* Running at the top of the path is no news beside the hottest functions, but waiting is. */
static void find_wait_on_path(const Inquiry *inquiry)
{
    const GArray *path = inquiry->findings->path;
    if (!path || path->len == 0 || inquiry_has(inquiry, "io") || inquiry_has(inquiry, "lock"))
        return;
    const PathFunction *top = &g_array_index(path, PathFunction, 0);
    bool blocked = top->self.ns[PATH_BLOCKED] >= top->self.ns[PATH_HAND_OVER];
    int64_t ns = top->self.ns[blocked ? PATH_BLOCKED : PATH_HAND_OVER];
    if (top->function_id && is_notable(ns, LEAST_PATH_SHARE, inquiry->elapsed_ns))
        inquiry_add(inquiry,
                    (Finding){.kind = "critical-path", .cost_ns = ns, .view = "critical-tree"},
                    "%s of the critical path (%s) is spent in %s, %s.",
                    percent_of(ns, inquiry->elapsed_ns).text, units_time(ns).text,
                    inquiry->result->functions[top->function_id].name,
                    blocked ? "asleep or blocked on something outside the program"
                            : "between being woken and running again");
}

static bool inquire(const Inquiry *inquiry, GError **error)
{
    /* The rules take all threads for one program's. */
    if (inquiry->result->run.scope)
        return find_code_faults(inquiry, error) && find_counter_faults(inquiry, error);
    if (!find_hangs(inquiry, error))
        return false;
    /* The time for which a program was left hanging would top every other figure. */
    if (inquiry->findings->list->len > 0)
        return true;
    if (!find_contended_locks(inquiry, error) || !trace_path(inquiry, error))
        return false;
    find_io_faults(inquiry);
    find_cpu_faults(inquiry);
    find_wait_on_path(inquiry);
    /* The loops in which MPI spins are not the user's to mend. */
    g_autoptr(Selection) outside_mpi = mpi_time_remove(inquiry->selection);
    Inquiry of_code = *inquiry;
    of_code.selection = outside_mpi ?: inquiry->selection;
    return find_mpi_faults(inquiry, error) && find_code_faults(&of_code, error) &&
           find_counter_faults(&of_code, error) && find_heap_faults(inquiry, error);
}

static int costliest_first(const void *left, const void *right)
{
    const Finding *a = left, *b = right;
    /* Whoever records the heap asks first about memory, whose cost is no time. */
    int64_t a_ns = a->cost_ns < 0 ? INT64_MAX : a->cost_ns,
            b_ns = b->cost_ns < 0 ? INT64_MAX : b->cost_ns;
    return (a_ns < b_ns) - (a_ns > b_ns);
}

static void finding_clear(void *finding)
{
    g_free(((Finding *)finding)->text);
}

Findings *findings_new(const Selection *selection, GError **error)
{
    const Result *result = selection->result;
    g_autoptr(Findings) findings = g_new0(Findings, 1);
    findings->list = g_array_new(false, false, sizeof(Finding));
    g_array_set_clear_func(findings->list, finding_clear);
    Inquiry inquiry = {selection, result, result->run.elapsed_ns, selection->kept.amount, findings};
    if (!selection_is_filtered(selection) && selection->measure == MEASURE_CPU &&
        inquiry.elapsed_ns > 0 && !inquire(&inquiry, error))
        return NULL;
    g_array_sort(findings->list, costliest_first);
    return g_steal_pointer(&findings);
}

void findings_free(Findings *findings)
{
    if (!findings)
        return;
    g_array_unref(findings->list);
    g_clear_pointer(&findings->path, g_array_unref);
    g_free(findings);
}
