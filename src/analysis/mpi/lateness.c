#include "analysis/mpi/lateness.h"

#include "analysis/callers.h"
#include "analysis/mpi/library.h"
#include "analysis/mpi/traffic.h"
#include "analysis/phrases.h"
#include "store/mpi_reader.h"

const char *const pattern_names[STORE_MPI_PATTERNS] = {
    [STORE_LATE_SENDER] = "late_sender",
    [STORE_LATE_RECEIVER] = "late_receiver",
    [STORE_WAIT_AT_COLLECTIVE] = "wait_at_collective",
};

typedef struct {
    const Selection *selection;
    const bool *late_processes; /* those that the filters keep, if they are about that side */
    Groups *totals;
} Sums;

static bool *find_processes_with_kept_threads(const Selection *selection)
{
    const Result *result = selection->result;
    bool *kept = g_new0(bool, result->process_count);
    for (uint32_t id = 1; id < result->thread_count; id++)
        kept[result->threads[id].process_id] |= selection_admits_thread(selection, id);
    return kept;
}

static bool admits_wait(const Sums *sums, const StoreMpiWait *wait)
{
    const Selection *selection = sums->selection;
    if (!sums->late_processes)
        return selection_admits_site(selection, wait->site_id) &&
               selection_admits_thread(selection, wait->thread_id);
    return selection_admits_site(selection, wait->late_site_id) &&
           sums->late_processes[selection->result->mpi_sites[wait->late_site_id].process_id];
}

static void add_wait(const StoreMpiWait *wait, void *context)
{
    const Sums *sums = context;
    const Selection *selection = sums->selection;
    if (!admits_wait(sums, wait))
        return;
    int64_t ns =
        selection_clip(selection, wait->start_ns, wait->end_ns, wait->end_ns - wait->start_ns);
    StoreMpiWaitTotal *total =
        groups_row(sums->totals, (GroupKey){{wait->site_id, wait->late_site_id, wait->pattern}});
    *total = (StoreMpiWaitTotal){wait->site_id,    wait->late_site_id,  wait->pattern,
                                 total->waits + 1, total->wait_ns + ns, MAX(total->longest_ns, ns)};
}

static void keep_totals(const Selection *selection, GArray *kept)
{
    const Result *result = selection->result;
    for (uint32_t i = 1; i < result->mpi_wait_total_count; i++)
        if (selection_admits_site(selection, result->mpi_wait_totals[i].site_id))
            g_array_append_vals(kept, &result->mpi_wait_totals[i], 1);
}

/* Unlike the totals, the delays always know the late site. */
static void keep_delays(const Selection *selection, GArray *kept)
{
    const Result *result = selection->result;
    for (uint32_t i = 1; i < result->mpi_delay_count; i++) {
        const StoreMpiDelay *delay = &result->mpi_delays[i];
        StoreMpiWaitTotal total = {.late_site_id = delay->late_site_id, .wait_ns = delay->wait_ns};
        if (selection_admits_site(selection, delay->late_site_id))
            g_array_append_val(kept, total);
    }
}

GArray *lateness_select(const Selection *selection, FilteredSide side, GError **error)
{
    const Result *result = selection->result;
    g_autoptr(GArray) kept = g_array_new(false, false, sizeof(StoreMpiWaitTotal));
    if (!traffic_needs_steps(selection, false)) {
        (side == FILTER_THE_WAITING ? keep_totals : keep_delays)(selection, kept);
        return g_steal_pointer(&kept);
    }
    g_autoptr(Groups) totals = groups_new(sizeof(StoreMpiWaitTotal));
    g_autofree bool *late_processes =
        side == FILTER_THE_LATE ? find_processes_with_kept_threads(selection) : NULL;
    if (!result_visit_mpi_waits(result, selection->from_ns, selection->to_ns, add_wait,
                                &(Sums){selection, late_processes, totals}, error))
        return NULL;
    for (unsigned i = 0; i < totals->rows->len; i++)
        g_array_append_vals(kept, totals->rows->pdata[i], 1);
    return g_steal_pointer(&kept);
}

/* By late site: how much of the waiting for it is among `waits`. */
static double *find_kept_shares(const Result *result, const GArray *waits)
{
    g_autofree int64_t *kept_ns = g_new0(int64_t, result->mpi_site_count);
    g_autofree int64_t *all_ns = g_new0(int64_t, result->mpi_site_count);
    for (unsigned i = 0; i < waits->len; i++) {
        const StoreMpiWaitTotal *total = &g_array_index(waits, StoreMpiWaitTotal, i);
        kept_ns[total->late_site_id] += total->wait_ns;
    }
    for (uint32_t i = 1; i < result->mpi_delay_count; i++)
        all_ns[result->mpi_delays[i].late_site_id] += result->mpi_delays[i].wait_ns;
    double *shares = g_new0(double, result->mpi_site_count);
    for (uint32_t id = 1; id < result->mpi_site_count; id++)
        shares[id] = all_ns[id] > 0 ? MIN(share_of(kept_ns[id], all_ns[id]), 1) : 0;
    return shares;
}

static GroupKey key_of(const Result *result, const Delay *delay, DelayGrouping grouping)
{
    uint64_t owner = grouping == DELAYS_BY_RANK
                         ? (uint64_t)result_rank_at(result, delay->late_site_id)->rank
                         : delay->late_site_id;
    uint32_t entry = result->stacks[delay->entry_id].location_id;
    return (GroupKey){{owner, delay->function_id, entry ? result_callee(result, entry) : 0}};
}

static Groups *sum_lines(const Result *result, const GArray *waits, DelayGrouping grouping)
{
    g_autofree double *shares = find_kept_shares(result, waits);
    g_autofree uint32_t *entries = mpi_entries(result);
    g_autofree uint32_t *frames = g_new0(uint32_t, result->stack_count);
    Groups *lines = groups_new(sizeof(Delay));
    for (uint32_t i = 1; i < result->mpi_delay_count; i++) {
        const StoreMpiDelay *row = &result->mpi_delays[i];
        if (shares[row->late_site_id] == 0)
            continue;
        uint32_t entry_id = entries[row->stack_id];
        uint32_t own_id = entry_id ? result->stacks[entry_id].parent_id ?: entry_id : row->stack_id;
        uint32_t frame = frames[own_id] = frames[own_id] ?: caller_frame(result, own_id);
        Delay part = {row->late_site_id, result->frames[frame].function_id, frame, entry_id};
        GroupKey key = key_of(result, &part, grouping);
        key.words[3] = (uint64_t)result->frames[frame].file_id << 32 | result->frames[frame].line;
        Delay *line = groups_row(lines, key);
        part.wait_ns = line->wait_ns + (int64_t)(shares[row->late_site_id] * (double)row->wait_ns);
        *line = part;
    }
    return lines;
}

static int longest_first(const void *left, const void *right)
{
    int64_t a = (*(Delay *const *)left)->wait_ns, b = (*(Delay *const *)right)->wait_ns;
    return (a < b) - (a > b);
}

Groups *lateness_delays(const Result *result, const GArray *waits, DelayGrouping grouping)
{
    g_autoptr(Groups) lines = sum_lines(result, waits, grouping);
    Groups *delays = groups_new(sizeof(Delay));
    for (unsigned i = 0; i < lines->rows->len; i++) {
        const Delay *line = lines->rows->pdata[i];
        Delay *delay = groups_row(delays, key_of(result, line, grouping));
        int64_t wait_ns = delay->wait_ns + line->wait_ns;
        if (line->wait_ns >= delay->line_ns) {
            *delay = *line;
            delay->line_ns = line->wait_ns;
        }
        delay->wait_ns = wait_ns;
    }
    g_ptr_array_sort(delays->rows, longest_first);
    return delays;
}

char *delay_describe(const Result *result, const Delay *delay)
{
    const char *function = phrase_function(result, delay->frame);
    if (!delay->entry_id)
        return g_strdup(function);
    g_autofree char *call = mpi_entry_name(result, delay->entry_id);
    return g_strdup_printf("%s in %s", call, function);
}
