/* The summary's section on an MPI job. */
#include "analysis/callers.h"
#include "analysis/mpi/efficiency.h"
#include "analysis/mpi/lateness.h"
#include "analysis/mpi/traffic.h"
#include "analysis/phrases.h"
#include "analysis/stall/stall.h"
#include "output/summary/sections.h"

#define MOST_CALLS 2
#define LEAST_SHARE 0.02
#define POOR_EFFICIENCY 0.8

static void put_efficiency(const Screen *screen, const Efficiency *job)
{
    Terminal *terminal = screen->terminal;
    if (!(job->parallel > 0))
        return;
    screen_put_fact(terminal, job->parallel < POOR_EFFICIENCY ? STYLE_WARNING : STYLE_STRONG,
                    "parallel efficiency %s", units_share(job->parallel).text);
    screen_put_fact(terminal, STYLE_PLAIN, "load balance %s", units_share(job->load_balance).text);
    screen_put_fact(terminal, STYLE_PLAIN, "communication %s",
                    units_share(job->communication).text);
    terminal_end_line(terminal);
}

static void put_compute(const Screen *screen, const Efficiency *job)
{
    ScreenLine line = {.terminal = screen->terminal, .label = "outside MPI"};
    screen_line_add(&line, "mean", units_time(job->mean_compute_ns).text);
    const RankTime *extremes[] = {&job->busiest, &job->idlest};
    for (size_t i = 0; job->ranks > 1 && i < G_N_ELEMENTS(extremes); i++) {
        g_autofree char *figure = g_strdup_printf(
            "%s (rank %d)", units_time(rank_compute_ns(extremes[i])).text, extremes[i]->rank->rank);
        screen_line_add(&line, i == 0 ? "most" : "least", figure);
    }
    screen_line_end(&line);
}

static void put_calls(const Screen *screen, const Traffic *traffic, int64_t job_ns)
{
    const Result *result = screen->result;
    g_autoptr(Groups) places = traffic_by_place(result, traffic);
    for (unsigned i = 0, shown = 0; i < places->rows->len && shown < MOST_CALLS; i++) {
        const CallPlace *place = places->rows->pdata[i];
        const StoreMpiSite *site = &result->mpi_sites[place->site_id];
        double share = share_of(place->sum.total_ns, job_ns);
        if (site->kind == STORE_MPI_SETUP || (shown > 0 && !(share >= LEAST_SHARE)))
            continue;
        ScreenLine line = {.terminal = screen->terminal, .label = shown++ ? "" : "in MPI"};
        uint32_t frame = site_frame(result, place->site_id);
        g_autofree char *where = phrase_line(result, frame);
        screen_line_add(&line, site->call, units_share(share).text);
        screen_line_add(&line, phrase_function(result, frame), g_strchug(where));
        screen_line_end(&line);
    }
}

static void put_waits(const Screen *screen, int64_t job_ns)
{
    static const char *const labels[STORE_MPI_PATTERNS] = {"late senders", "late receivers",
                                                           "at collectives"};
    int64_t by_pattern[STORE_MPI_PATTERNS] = {0};
    g_autoptr(GArray) waits = lateness_select(screen->selection, FILTER_THE_WAITING, NULL);
    for (unsigned i = 0; waits && i < waits->len; i++) {
        const StoreMpiWaitTotal *total = &g_array_index(waits, StoreMpiWaitTotal, i);
        by_pattern[total->pattern] += total->wait_ns;
    }
    ScreenLine line = {.terminal = screen->terminal, .label = "waiting"};
    for (int pattern = 0; pattern < STORE_MPI_PATTERNS; pattern++)
        if (share_of(by_pattern[pattern], job_ns) >= LEAST_SHARE / 4)
            screen_line_add(&line, labels[pattern],
                            units_share(share_of(by_pattern[pattern], job_ns)).text);
    screen_line_end(&line);
}

static void put_hang(const Screen *screen)
{
    g_autoptr(GPtrArray) stalls = stalls_of_result(screen->result, NULL);
    const Stall *hang = stalls ? stalls_find_hang(stalls, screen->result->run.elapsed_ns) : NULL;
    if (!hang)
        return;
    screen_put_fact(screen->terminal, STYLE_WARNING,
                    "%s rank%s hung for the last %s, and these figures include that",
                    units_count(hang->waiting_ranks).text, hang->waiting_ranks == 1 ? "" : "s",
                    units_time(hang->for_ns).text);
    terminal_end_line(screen->terminal);
}

void screen_put_mpi(const Screen *screen)
{
    Efficiency job = efficiency_of(screen->selection);
    if (job.ranks == 0)
        return;
    g_autofree char *nodes =
        job.nodes > 1 ? g_strdup_printf(" on %s nodes", units_count(job.nodes).text) : g_strdup("");
    g_autofree char *remark =
        g_strdup_printf("%s rank%s%s; shares are of their time", units_count(job.ranks).text,
                        job.ranks == 1 ? "" : "s", nodes);
    screen_put_heading(screen->terminal, "MPI", remark);
    put_hang(screen);
    put_efficiency(screen, &job);
    put_compute(screen, &job);
    g_autoptr(GArray) times = rank_times(screen->selection, NULL);
    int64_t all_ns = 0;
    for (unsigned i = 0; times && i < times->len; i++)
        all_ns += g_array_index(times, RankTime, i).elapsed_ns;
    g_autoptr(Traffic) traffic = traffic_new(screen->selection, false, NULL);
    if (traffic && all_ns > 0)
        put_calls(screen, traffic, all_ns);
    put_waits(screen, all_ns);
}
