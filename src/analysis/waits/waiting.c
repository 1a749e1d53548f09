#include "analysis/waits/waiting.h"

#include "analysis/callers.h"
#include "analysis/languages.h"
#include "analysis/quality.h"
#include "analysis/units.h"
#include "store/wait_totals.h"

#define NOTABLE_SHARE 0.05

typedef struct {
    const Selection *selection;
    WaitTotals *totals;
} Clipping;

static void add_clipped(const StoreWait *wait, void *context)
{
    const Clipping *clipping = context;
    const Selection *selection = clipping->selection;
    if (!selection_admits_moment(selection, wait->thread_id, wait->start_ns))
        return;
    ResultWaitTotal total = wait_total_of(wait);
    total.wait_ns = selection_clip(selection, wait->start_ns, wait->end_ns, total.wait_ns);
    total.longest_ns = selection_clip(selection, wait->start_ns, wait->end_ns, total.longest_ns);
    wait_totals_add(clipping->totals, &total);
}

static GArray *sift(const Selection *selection, const ResultWaitTotal *totals, size_t count)
{
    g_autoptr(Idleness) idleness = idleness_new(selection->result);
    GArray *sums = g_array_new(false, false, sizeof(WaitSum));
    for (const ResultWaitTotal *total = totals; count > 0; total++, count--) {
        if (!selection_admits(selection, total->thread_id, total->stack_id))
            continue;
        WaitSum sum = {*total,
                       wait_is_idle(idleness, total->thread_id, total->stack_id, total->reason)};
        /* Part of a wait may have been work, or another holder's. */
        sum.total.longest_ns = MIN(total->longest_ns, total->wait_ns);
        g_array_append_val(sums, sum);
    }
    return sums;
}

GArray *waiting_select(const Selection *selection, GError **error)
{
    const Result *result = selection->result;
    if (!selection_needs_times(selection))
        return sift(selection, result->wait_totals + 1, result->wait_total_count - 1);
    g_autoptr(WaitTotals) totals = wait_totals_new();
    if (!result_visit_waits(result, selection->from_ns, selection->to_ns, add_clipped,
                            &(Clipping){selection, totals}, error))
        return NULL;
    g_autoptr(GArray) list = wait_totals_list(totals);
    return sift(selection, (const ResultWaitTotal *)list->data, list->len);
}

void waiting_add(ResultWaitTotal *sum, const ResultWaitTotal *more)
{
    wait_total_add(sum, more);
}

bool waiting_require_analysis(const Result *result, const char *analysis, GPtrArray *warnings)
{
    if (result_has_analysis(result, analysis))
        return true;
    g_ptr_array_add(warnings, g_strdup_printf("This result was recorded without the %s analysis. "
                                              "Record again with `dwell run -a %s`.",
                                              analysis, analysis));
    return false;
}

bool waiting_require_calls(const Result *result, const char *analysis, GPtrArray *warnings)
{
    if (!waiting_require_analysis(result, analysis, warnings))
        return false;
    if (!result->run.wait_source)
        g_ptr_array_add(warnings,
                        g_strdup_printf("This program's waits and I/O could not be seen. Start a "
                                        "dynamically linked program with `dwell run -a %s`; "
                                        "for a static, Go or running one, record as root.",
                                        analysis));
    else
        languages_warn(result, analysis, warnings);
    return result->run.wait_source != NULL;
}

void waiting_warn_of_gaps(const Result *result, const GArray *waits, GPtrArray *warnings)
{
    int64_t all_ns = 0, unseen_ns = 0, dropped_ns = 0, dropped = 0;
    for (unsigned i = 0; i < waits->len; i++) {
        const WaitSum *sum = &g_array_index(waits, WaitSum, i);
        const ResultWaitTotal *total = &sum->total;
        uint32_t leaf = stack_leaf_function(result, total->stack_id);
        all_ns += sum->idle ? 0 : total->wait_ns;
        if (!function_is_stand_in(result, leaf, STORE_NO_STACK))
            continue;
        if (g_str_equal(total->reason, "other")) {
            unseen_ns += total->wait_ns;
        } else {
            dropped_ns += total->wait_ns;
            dropped += total->count;
        }
    }
    if (share_of(unseen_ns, all_ns) >= NOTABLE_SHARE)
        g_ptr_array_add(
            warnings,
            g_strdup_printf("%s under " STORE_NO_STACK
                            ", with the reason `other`, is blocked time that no hook saw: "
                            "page faults, raw system calls, threads started past the hooks, or a "
                            "stopped process.",
                            units_time(unseen_ns).text));
    if (dropped_ns > 0)
        g_ptr_array_add(
            warnings,
            g_strdup_printf(
                "The detail of %s waits was dropped. Their %s is counted under " STORE_NO_STACK
                ", so the totals by reason are right.",
                units_count(dropped).text, units_time(dropped_ns).text));
}

uint32_t waiting_frame(const Result *result, uint32_t stack_id, uint32_t object_id)
{
    const StoreObject *object = &result->objects[object_id];
    uint32_t frame = caller_frame(result, stack_id);
    bool is_region = g_strcmp0(object->kind, "omp-barrier") == 0 && object->origin_stack_id;
    return frame && is_region && frame_is_library(result, frame)
               ? caller_frame(result, object->origin_stack_id)
               : frame;
}

bool object_is_for_threads(const StoreObject *object)
{
    static const char *const file_kinds[] = {"file", "pipe", "socket", "terminal", NULL};
    return object->kind && !g_strv_contains(file_kinds, object->kind);
}

char *object_display_name(const Result *result, uint32_t object_id)
{
    const StoreObject *object = &result->objects[object_id];
    if (!object_id)
        return g_strdup("[unknown]");
    if (object->name)
        return g_strdup(object->name);
    if (!object->origin_stack_id)
        return object->address ? g_strdup_printf("%s at 0x%" G_GINT64_MODIFIER "x", object->kind,
                                                 object->address)
                               : g_strdup_printf("[unknown %s]", object->kind);
    g_autofree char *place = frame_describe(result, caller_frame(result, object->origin_stack_id));
    if (g_str_equal(object->kind, "omp-barrier"))
        return g_strdup_printf("barrier of %s", place);
    return g_strdup_printf("%s %s in %s", object->kind,
                           object->origin_is_making ? "made" : "first waited on", place);
}
