/* A hang, a rank that holds the others up, uneven work, and time that goes to communication. */
#include "analysis/findings/rules.h"
#include "analysis/mpi/efficiency.h"
#include "analysis/mpi/lateness.h"
#include "analysis/mpi/spread.h"
#include "analysis/mpi/traffic.h"
#include "analysis/stall/stall.h"
#include "store/mpi_reader.h"

#define LEAST_WAITING_SHARE 0.1
#define SPOILING_HANG_SHARE 0.1
#define POOR_BALANCE 0.85
#define POOR_COMMUNICATION 0.75
#define SMALL_MESSAGE_BYTES 256
#define MANY_CALLS_A_SECOND 20000

/* Where ranks take turns at being late, none is to blame. */
static bool stands_out(int64_t caused_ns, int64_t all_ns, int64_t ranks)
{
    return share_of(caused_ns, all_ns) >= MIN(0.75, 2.0 / (double)ranks);
}

typedef struct {
    const Delay *longest;
    int64_t wait_ns;
} Culprit;

/* A rank that is late from another MPI call only hands a delay on, so that does not count. */
static bool find_late_rank(const Inquiry *inquiry, const Efficiency *job, GError **error)
{
    const Result *result = inquiry->result;
    g_autoptr(GArray) waits = lateness_select(inquiry->selection, FILTER_THE_LATE, error);
    if (!waits)
        return false;
    g_autoptr(Groups) delays = lateness_delays(result, waits, DELAYS_BY_RANK);
    g_autoptr(Groups) by_rank = groups_new(sizeof(Culprit));
    const Culprit *worst = NULL;
    int64_t all_ns = 0;
    for (unsigned i = 0; i < delays->rows->len; i++) {
        const Delay *delay = delays->rows->pdata[i];
        if (delay->entry_id)
            continue;
        Culprit *sum =
            groups_row(by_rank, (GroupKey){{result_rank_at(result, delay->late_site_id)->rank}});
        *sum = (Culprit){sum->longest ?: delay, sum->wait_ns + delay->wait_ns};
        worst = !worst || sum->wait_ns > worst->wait_ns ? sum : worst;
        all_ns += delay->wait_ns;
    }
    int64_t job_ns = job->compute_ns + job->mpi_ns;
    if (!worst || !is_notable(worst->wait_ns, LEAST_WAITING_SHARE, job_ns) ||
        !stands_out(worst->wait_ns, all_ns, job->ranks))
        return true;
    const StoreRank *rank = result_rank_at(result, worst->longest->late_site_id);
    g_autofree char *line = phrase_line(result, worst->longest->frame);
    g_autofree char *node = job->nodes > 1
                                ? g_strdup_printf(", on %s,", result->nodes[rank->node_id].name)
                                : g_strdup("");
    const char *function = phrase_function(result, worst->longest->frame);
    g_autofree char *doing = g_str_equal(function, STORE_OFF_CPU)
                                 ? g_strdup("off its CPU")
                                 : g_strconcat("in ", function, line, NULL);
    int64_t cost_ns = worst->wait_ns / MAX(job->ranks - 1, 1);
    inquiry_add(inquiry, (Finding){.kind = "late-rank", .cost_ns = cost_ns, .view = "mpi-waits"},
                "Rank %d%s holds the others up: they wait for it for %s, %s of all ranks' time. "
                "For %s of that it is %s.",
                rank->rank, node, units_time(worst->wait_ns).text,
                percent_of(worst->wait_ns, job_ns).text,
                percent_of(worst->longest->wait_ns, worst->wait_ns).text, doing);
    return true;
}

static bool find_uneven_ranks(const Inquiry *inquiry, const Efficiency *job, GError **error)
{
    int64_t most_ns = rank_compute_ns(&job->busiest), mean_ns = job->mean_compute_ns;
    if (inquiry_has(inquiry, "late-rank") ||
        !is_notable(most_ns - mean_ns, 1 - POOR_BALANCE, job->elapsed_ns))
        return true;
    g_autoptr(Groups) spreads = spreads_new(inquiry->selection, error);
    if (!spreads)
        return false;
    const Spread *uneven = NULL;
    for (unsigned i = 0; !uneven && i < spreads->rows->len; i++) {
        const Spread *spread = spreads->rows->pdata[i];
        uneven = spread->is_mpi || spread->samples == 0 ? NULL : spread;
    }
    g_autofree char *where =
        uneven && uneven->most_ns - uneven->mean_ns >= (most_ns - mean_ns) / 4
            ? g_strdup_printf(" The most uneven function is %s.",
                              inquiry->result->functions[uneven->function_id].name)
            : g_strdup("");
    inquiry_add(
        inquiry,
        (Finding){.kind = "rank-imbalance", .cost_ns = most_ns - mean_ns, .view = "mpi-balance"},
        "The ranks are unevenly loaded: rank %d is outside MPI for %s, against a mean of %s.%s",
        job->busiest.rank->rank, units_time(most_ns).text, units_time(mean_ns).text, where);
    return true;
}

static bool find_costly_communication(const Inquiry *inquiry, const Efficiency *job, GError **error)
{
    const Result *result = inquiry->result;
    int64_t cost_ns = job->busiest.mpi_ns;
    if (!is_notable(cost_ns, 1 - POOR_COMMUNICATION, job->elapsed_ns))
        return true;
    g_autoptr(Traffic) traffic = traffic_new(inquiry->selection, false, error);
    if (!traffic)
        return false;
    g_autoptr(Groups) places = traffic_by_place(result, traffic);
    for (unsigned i = 0; i < places->rows->len; i++) {
        const CallPlace *place = places->rows->pdata[i];
        const StoreMpiSite *site = &result->mpi_sites[place->site_id];
        if (site->kind == STORE_MPI_SETUP)
            continue;
        int64_t bytes = call_sum_mean_bytes(&place->sum);
        double rate = share_of(place->sum.calls / place->ranks, job->elapsed_ns) * 1e9;
        bool is_chatty = bytes >= 0 && bytes < SMALL_MESSAGE_BYTES && rate >= MANY_CALLS_A_SECOND;
        g_autofree char *caller = frame_describe(result, site_frame(result, place->site_id));
        inquiry_add(inquiry,
                    (Finding){.kind = "communication", .cost_ns = cost_ns, .view = "mpi-sites"},
                    "Even the busiest rank spends %s of the run in MPI. Of all time there, %s is "
                    "in %s, from %s.%s",
                    percent_of(cost_ns, job->elapsed_ns).text,
                    percent_of(place->sum.total_ns, job->mpi_ns).text, site->call, caller,
                    is_chatty ? " Its messages are many and small: combine them." : "");
        break;
    }
    return true;
}

static void add_hang(const Inquiry *inquiry, const Stall *stall)
{
    g_autoptr(GString) place = g_string_new(NULL);
    for (unsigned i = 0; i < stall->stories->len && place->len == 0; i++) {
        const StallStory *story = &g_array_index(stall->stories, StallStory, i);
        if (story->call && story->stack)
            g_string_printf(place, ", with rank%s %s in %s", story->rank_count == 1 ? "" : "s",
                            story->brief, story->stack);
    }
    const char *kind = stall->verdict == STALL_HELD_UP ? "mpi-hang" : "mpi-deadlock";
    inquiry_add(inquiry,
                (Finding){.kind = kind, .cost_ns = inquiry->elapsed_ns, .view = "mpi-hangs"},
                "%s This had lasted %s when the job was last seen%s.", stall->headline,
                units_time(stall->for_ns).text, place->str);
}

bool find_mpi_faults(const Inquiry *inquiry, GError **error)
{
    g_autoptr(GPtrArray) stalls = stalls_of_result(inquiry->result, error);
    if (!stalls)
        return false;
    const Stall *hang = stalls_find_hang(stalls, inquiry->elapsed_ns);
    if (hang)
        add_hang(inquiry, hang);
    /* The time for which a job was left hanging would pass for communication. */
    if (hang && share_of(hang->for_ns, inquiry->elapsed_ns) >= SPOILING_HANG_SHARE)
        return true;
    Efficiency job = efficiency_of(inquiry->selection);
    return job.ranks < 2 ||
           (find_late_rank(inquiry, &job, error) && find_uneven_ranks(inquiry, &job, error) &&
            find_costly_communication(inquiry, &job, error));
}
