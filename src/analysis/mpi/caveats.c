#include "analysis/mpi/caveats.h"

#include "analysis/table.h"
#include "analysis/units.h"
#include "store/mpi_reader.h"

#define NOTABLE_UNTRACED_SHARE 0.001
#define NOTABLE_UNMATCHED_SHARE 0.01
#define NOTABLE_CLOCK_SHARE 0.1
#define FEW_SLICES 4

bool mpi_require(const Result *result, GPtrArray *warnings)
{
    if (!result_has_analysis(result, "mpi"))
        messages_add(warnings, "MPI was not recorded. Record with `dwell monitor -- mpirun ...`, "
                               "or on one machine with `dwell run -a mpi`.");
    else if (result->rank_count <= 1)
        messages_add(warnings, "No recorded process got through MPI_Init, so there are no ranks.");
    return result->rank_count > 1;
}

#define EACH_KEPT_RANK(selection, rank)                                                            \
    for (const StoreRank *rank = (selection)->result->ranks + 1;                                   \
         (rank) < (selection)->result->ranks + (selection)->result->rank_count; (rank)++)          \
        if (selection_admits_process(selection, (rank)->process_id))

static void warn_of_endings(const Selection *selection, GPtrArray *warnings)
{
    const StoreRank *first = NULL;
    int64_t count = 0;
    EACH_KEPT_RANK(selection, rank)
    {
        if (rank->end != STORE_RANK_ABORTED && rank->end != STORE_RANK_DIED)
            continue;
        count++;
        /* An abort brings the others down, and not always after itself. */
        if (!first || rank->end < first->end ||
            (rank->end == first->end && rank->end_ns < first->end_ns))
            first = rank;
    }
    if (!first)
        return;
    g_autofree char *others =
        count > 1 ? g_strdup_printf(", and %s more ended early", units_count(count - 1).text)
                  : g_strdup("");
    messages_add(warnings, "Rank %d %s at %s%s. The figures reach up to then.", first->rank,
                 first->end == STORE_RANK_ABORTED ? "called MPI_Abort"
                                                  : "ended without MPI_Finalize",
                 units_time(first->end_ns).text, others);
}

void mpi_warn(const Selection *selection, GPtrArray *warnings)
{
    warn_of_endings(selection, warnings);
    const StoreRank *any = NULL;
    bool has_worlds = false;
    EACH_KEPT_RANK(selection, rank)
    {
        has_worlds |= any && any->world != rank->world;
        any = rank;
    }
    if (has_worlds)
        messages_add(warnings,
                     "This result holds several MPI jobs, whose ranks of one number are summed. "
                     "--view mpi-efficiency gives each job's times, for --from and --to.");
}

void mpi_warn_of_trace(const Selection *selection, GPtrArray *warnings)
{
    int64_t calls = 0, untraced_ns = 0, mpi_ns = 0, spent_ns = INT64_MAX;
    EACH_KEPT_RANK(selection, rank)
    {
        bool is_spent = rank->budget_spent_ns != STORE_UNKNOWN;
        mpi_ns += rank->mpi_ns;
        if (is_spent && rank->budget_spent_ns >= selection->to_ns)
            continue;
        calls += rank->untraced_calls;
        untraced_ns += rank->untraced_ns;
        spent_ns = is_spent ? MIN(spent_ns, rank->budget_spent_ns) : spent_ns;
    }
    double share = MIN(share_of(untraced_ns, mpi_ns), 1);
    if (calls == 0 || (spent_ns == INT64_MAX && share < NOTABLE_UNTRACED_SHARE))
        return;
    g_autofree char *cause =
        spent_ns == INT64_MAX
            ? g_strdup("they came faster than they could be stored")
            : g_strdup_printf("the trace budget of %s for each rank ran out at %s",
                              units_count(MAX(selection->result->run.trace_budget, 0)).text,
                              units_time(spent_ns).text);
    messages_add(warnings,
                 "%s MPI calls, with %s of the time in MPI, were counted but not traced: %s. "
                 "Totals are exact, but waits, arrows, exports and --from, --to or --thread leave "
                 "them out.%s",
                 units_count(calls).text, units_share(share).text, cause,
                 spent_ns == INT64_MAX ? "" : " Raise --trace-budget.");
}

static const StoreNode *find_worst_clock(const Result *result)
{
    const StoreNode *worst = &result->nodes[0];
    for (const StoreNode *node = result->nodes + 1; node < result->nodes + result->node_count;
         node++)
        if (worst->clock_error_ns != STORE_UNKNOWN &&
            (node->clock_error_ns == STORE_UNKNOWN || node->clock_error_ns > worst->clock_error_ns))
            worst = node;
    return worst;
}

/* Each wait between two nodes may be off by their clocks' error. Those within one are exact. */
static void warn_of_clocks(const Result *result, GPtrArray *warnings)
{
    const StoreNode *worst = find_worst_clock(result);
    if (worst->clock_error_ns == STORE_UNKNOWN) {
        messages_add(warnings,
                     "The clock of %s could not be measured against the others, so waits between "
                     "nodes may be wrong. `dwell monitor --listen all` measures clocks.",
                     worst->name);
        return;
    }
    int64_t all_ns = 0, crossing_waits = 0, crossing_ns = 0;
    double doubt_ns = 0;
    for (uint32_t i = 1; i < result->mpi_wait_total_count; i++) {
        const StoreMpiWaitTotal *total = &result->mpi_wait_totals[i];
        const StoreRank *late = result_rank_at(result, total->late_site_id);
        const StoreNode *here = &result->nodes[result_rank_at(result, total->site_id)->node_id];
        const StoreNode *there = late ? &result->nodes[late->node_id] : worst;
        all_ns += total->wait_ns;
        if (here == there)
            continue;
        crossing_waits += total->waits;
        crossing_ns += total->wait_ns;
        doubt_ns += (double)total->waits * (double)MAX(here->clock_error_ns, there->clock_error_ns);
    }
    if (crossing_waits > 0 && doubt_ns > NOTABLE_CLOCK_SHARE * (double)all_ns)
        messages_add(warnings,
                     "The clock of %s is aligned to within %s, and the mean wait between nodes is "
                     "%s, so the short ones are rough.",
                     worst->name, units_time(worst->clock_error_ns).text,
                     units_time(crossing_ns / crossing_waits).text);
}

void mpi_warn_of_waits(const Selection *selection, GPtrArray *warnings)
{
    const Result *result = selection->result;
    if (result->run.unmatched_messages == STORE_UNKNOWN) {
        messages_add(warnings, "This is one node's own result, so it has no waits. `dwell merge` "
                               "on its folder finds them.");
        return;
    }
    unsigned before = warnings->len;
    mpi_warn_of_trace(selection, warnings);
    int64_t messages = 0;
    for (uint32_t i = 1; i < result->mpi_pair_count; i++)
        messages += result->mpi_pairs[i].messages;
    if (warnings->len == before &&
        share_of(result->run.unmatched_messages, MAX(messages, 1)) >= NOTABLE_UNMATCHED_SHARE)
        messages_add(warnings,
                     "%s sends or receives lack their other half, so waits for them are missing: "
                     "it was never made, fell in a pause, or was on a rank that is not recorded.",
                     units_count(result->run.unmatched_messages).text);
    if (result->run.early_messages > 0)
        messages_add(warnings,
                     "%s messages seemed to arrive before they were sent, even with the clocks "
                     "aligned. They were moved; waits of that length are rough.",
                     units_count(result->run.early_messages).text);
    warn_of_clocks(result, warnings);
}

static void note_longest_slice(const StoreMpiSlice *slice, void *context)
{
    int64_t *longest_ns = context;
    *longest_ns = MAX(*longest_ns, slice->end_ns - slice->start_ns);
}

static void warn_of_short_range(const Selection *selection, GPtrArray *warnings)
{
    int64_t from_ns = selection->from_ns, to_ns = selection->to_ns, slice_ns = 0;
    if (to_ns < selection->result->run.elapsed_ns &&
        result_visit_mpi_slices(selection->result, to_ns - 1, to_ns, note_longest_slice, &slice_ns,
                                NULL) &&
        (to_ns - from_ns) / FEW_SLICES < slice_ns)
        messages_add(warnings,
                     "Time in and outside MPI is kept in pieces of %s, so for a range this short "
                     "it is an estimate. --view mpi-calls has the single calls' times.",
                     units_time(slice_ns).text);
}

void mpi_warn_of_filters(const Selection *selection, GPtrArray *warnings)
{
    warn_of_short_range(selection, warnings);
    if (selection->matched[FILTER_THREAD] || selection->matched[FILTER_MODULE] ||
        selection->matched[FILTER_FUNCTION])
        messages_add(warnings, "Time in and outside MPI is that of whole ranks: --thread, --module "
                               "and --function do not apply to it.");
}
