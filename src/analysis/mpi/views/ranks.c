#include "analysis/mpi/ranks.h"
#include "analysis/mpi/caveats.h"
#include "analysis/mpi/efficiency.h"
#include "analysis/mpi/lateness.h"
#include "analysis/mpi/traffic.h"
#include "analysis/view.h"

static const Column columns[] = {
    {"rank", COLUMN_ID, "Rank", false},
    {"node", COLUMN_TEXT, "Node", false},
    {"pid", COLUMN_ID, NULL, false},
    {"elapsed_ns", COLUMN_TIME, NULL, false},
    {"compute_ns", COLUMN_TIME, "Compute", false},
    {"mpi_ns", COLUMN_TIME, "MPI", false},
    {"mpi_share", COLUMN_SHARE, "Share", false},
    {"wait_ns", COLUMN_TIME, "Waited", false},
    {"caused_ns", COLUMN_TIME, "Caused", false},
    {"cpu_ns", COLUMN_TIME, "CPU", true},
    {"calls", COLUMN_COUNT, "Calls", true},
    {"sent_bytes", COLUMN_BYTES, "Sent", true},
    {"received_bytes", COLUMN_BYTES, NULL, false},
    {"paused_ns", COLUMN_TIME, NULL, false},
    {"untraced_calls", COLUMN_COUNT, NULL, false},
    {"end", COLUMN_TEXT, "End", true},
    {0},
};

static const char *const end_names[STORE_RANK_ENDS] = {
    [STORE_RANK_RUNNING] = "running",
    [STORE_RANK_FINALIZED] = "finalized",
    [STORE_RANK_ABORTED] = "aborted",
    [STORE_RANK_DIED] = "died",
};

typedef struct {
    CallSum calls;
    int64_t cpu_ns;
    int64_t wait_ns[2]; /* by FilteredSide */
} RankSum;

static bool add_waits(const Selection *selection, FilteredSide side, RankSum *by_process,
                      GError **error)
{
    g_autoptr(GArray) waits = lateness_select(selection, side, error);
    for (unsigned i = 0; waits && i < waits->len; i++) {
        const StoreMpiWaitTotal *total = &g_array_index(waits, StoreMpiWaitTotal, i);
        uint32_t site_id = side == FILTER_THE_WAITING ? total->site_id : total->late_site_id;
        by_process[selection->result->mpi_sites[site_id].process_id].wait_ns[side] +=
            total->wait_ns;
    }
    return waits != NULL;
}

static bool add_up(const Selection *selection, RankSum *by_process, GError **error)
{
    const Result *result = selection->result;
    g_autofree const StoreRank **ranks = ranks_by_process(result);
    for (uint32_t id = 1; id < result->thread_count; id++) {
        const StoreRank *rank = ranks[result->threads[id].process_id];
        by_process[rank ? rank->process_id : 0].cpu_ns += selection->by_thread[id].amount;
    }
    g_autoptr(Traffic) traffic = traffic_new(selection, false, error);
    for (uint32_t id = 1; traffic && id < result->mpi_site_count; id++)
        call_sum_add(&by_process[result->mpi_sites[id].process_id].calls, &traffic->by_site[id]);
    return traffic && add_waits(selection, FILTER_THE_WAITING, by_process, error) &&
           add_waits(selection, FILTER_THE_LATE, by_process, error);
}

static bool fill(const Query *query, Table *table, GError **error)
{
    const Selection *selection = query->selection;
    const Result *result = selection->result;
    mpi_warn_of_filters(selection, table->warnings);
    mpi_warn_of_waits(selection, table->warnings);
    g_autofree RankSum *by_process = g_new0(RankSum, result->process_count);
    g_autoptr(GArray) times = rank_times(selection, error);
    if (!times || !add_up(selection, by_process, error))
        return false;
    bool has_waits = result->run.unmatched_messages != STORE_UNKNOWN;
    for (unsigned i = 0; i < times->len; i++) {
        const RankTime *time = &g_array_index(times, RankTime, i);
        const StoreRank *rank = time->rank;
        const RankSum *sum = &by_process[rank->process_id];
        TABLE_ADD(table, {.integer = rank->rank}, {.text = result->nodes[rank->node_id].name},
                  {.integer = result->processes[rank->process_id].pid},
                  {.integer = time->elapsed_ns}, {.integer = rank_compute_ns(time)},
                  {.integer = time->mpi_ns}, {.real = share_of(time->mpi_ns, time->elapsed_ns)},
                  {.integer = has_waits ? sum->wait_ns[FILTER_THE_WAITING] : STORE_UNKNOWN},
                  {.integer = has_waits ? sum->wait_ns[FILTER_THE_LATE] : STORE_UNKNOWN},
                  {.integer = sum->cpu_ns}, {.integer = sum->calls.calls},
                  {.integer = sum->calls.sent_bytes}, {.integer = sum->calls.received_bytes},
                  {.integer = rank->paused_ns}, {.integer = rank->untraced_calls},
                  {.text = end_names[rank->end]});
    }
    unsigned limit = query->brief ? VIEW_BRIEF_ROWS : query->top;
    if (limit && times->len > limit) {
        table_sort(table, "compute_ns", "caused_ns");
        messages_add(table->notes, "The ranks that compute most come first.");
    }
    return true;
}

const View view_mpi_ranks = {
    .name = "mpi-ranks",
    .purpose = "each rank's time: computing, in MPI, waiting, and making others wait (-a mpi)",
    .columns = columns,
    .basis = BASIS_MPI,
    .fill = fill,
};
