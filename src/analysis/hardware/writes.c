#include "analysis/hardware/writes.h"

#include <string.h>

#include "analysis/callers.h"
#include "analysis/system/kernel_time.h"
#include "analysis/table.h"
#include "store/watch_rows.h"

GArray *writes_events(const Selection *selection)
{
    Counts counts = counts_of_result(selection->result);
    GArray *events = counts_events(&counts);
    const char *chosen = measure_name(selection->measure);
    for (unsigned i = events->len; i-- > 0;) {
        const Event *event = event_at(events, i);
        if (!event->is_of_writes ||
            (g_str_has_prefix(chosen, STORE_WATCH_PREFIX) && !g_str_equal(chosen, event->name)))
            g_array_remove_index(events, i);
    }
    return events;
}

const char *writes_variable(const Event *event)
{
    return event->name + strlen(STORE_WATCH_PREFIX);
}

typedef struct {
    ResultFrame place, caller;
    uint32_t thread_id;
} Key;

typedef struct {
    Key key;
    int64_t writes;
} Share;

typedef struct {
    const Result *result;
    const Event *event;
    GArray *shares;
} Gathering;

static bool is_outside_program(const Result *result, uint32_t stack_id)
{
    return stack_is_in_kernel(result, stack_id) ||
           frame_is_library(result,
                            result->locations[result->stacks[stack_id].location_id].first_frame);
}

static void add_share(const ResultCounterTotal *row, void *context)
{
    const Gathering *gathering = context;
    const Result *result = gathering->result;
    if (!g_str_equal(result->counters[row->counter_id].name, gathering->event->name))
        return;
    Share share = {
        {result->frames[result_leaf_frame(result, row->stack_id)], .thread_id = row->thread_id},
        row->count};
    uint32_t caller = row->stack_id;
    while (caller && is_outside_program(result, caller))
        caller = result->stacks[caller].parent_id;
    if (caller && caller != row->stack_id)
        share.key.caller = result->frames[result_leaf_frame(result, caller)];
    g_array_append_val(gathering->shares, share);
}

static int compare_keys(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(Key));
}

static int most_writes_first(const void *left, const void *right)
{
    int64_t lead = ((const Writer *)right)->writes - ((const Writer *)left)->writes;
    return (lead > 0) - (lead < 0);
}

GArray *writes_writers(const Selection *selection, const Event *event, GError **error)
{
    g_autoptr(GArray) shares = g_array_new(false, false, sizeof(Share));
    if (!selection_visit_events(selection, add_share,
                                &(Gathering){selection->result, event, shares}, error))
        return NULL;
    g_array_sort(shares, compare_keys);
    GArray *writers = g_array_new(false, false, sizeof(Writer));
    for (unsigned i = 0; i < shares->len; i++) {
        const Share *share = &g_array_index(shares, Share, i);
        if (i == 0 || memcmp(share, share - 1, offsetof(Key, thread_id)) != 0)
            g_array_append_vals(writers, &(Writer){share->key.place, share->key.caller}, 1);
        Writer *writer = &g_array_index(writers, Writer, writers->len - 1);
        writer->writes += share->writes;
        writer->threads += i == 0 || compare_keys(share, share - 1) != 0;
    }
    g_array_sort(writers, most_writes_first);
    return writers;
}

void writes_warn_of_losses(const Event *event, GPtrArray *warnings)
{
    int64_t unplaced = MAX(event->count - event->sampled.amount, 0);
    int64_t estimated = event->lost_samples - unplaced;
    if (estimated > 0)
        messages_add(warnings,
                     "%s was written faster than stacks could be copied. For %s of the writes the "
                     "line is exact, but its callers are estimates.",
                     writes_variable(event), units_share(share_of(estimated, event->count)).text);
    if (unplaced > 0)
        messages_add(
            warnings,
            "Of the writes to %s, %s (%s) came too fast for their samples. They are in its "
            "count, but in no row. Watch fewer bytes at a time, or raise `ulimit -l`.",
            writes_variable(event), units_count(unplaced).text,
            units_share(share_of(unplaced, event->count)).text);
}

void writes_warn(const Selection *selection, GPtrArray *warnings)
{
    g_autoptr(GArray) events = writes_events(selection);
    for (unsigned i = 0; i < events->len; i++) {
        const Event *event = event_at(events, i);
        if (event->problem)
            messages_add(warnings, "%s was not watched%s: %s", writes_variable(event),
                         event->count < 0 ? "" : " in every process", event->problem);
        writes_warn_of_losses(event, warnings);
    }
}
