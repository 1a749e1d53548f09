#include "analysis/mpi/traffic.h"

#include "analysis/callers.h"
#include "store/format.h"
#include "store/mpi_reader.h"

typedef struct {
    const Selection *selection;
    Traffic *traffic;
} Sums;

void call_sum_add(CallSum *sum, const CallSum *more)
{
    sum->calls += more->calls;
    sum->unfinished += more->unfinished;
    sum->total_ns += more->total_ns;
    sum->longest_ns = MAX(sum->longest_ns, more->longest_ns);
    sum->sent_bytes += more->sent_bytes;
    sum->received_bytes += more->received_bytes;
    sum->transfers += more->transfers;
    sum->transfer_bytes += more->transfer_bytes;
}

bool selection_admits_site(const Selection *selection, uint32_t site_id)
{
    const StoreMpiSite *site = &selection->result->mpi_sites[site_id];
    return selection_admits_process(selection, site->process_id) &&
           selection_admits_stack(selection, site->stack_id);
}

bool traffic_needs_steps(const Selection *selection, bool with_flows)
{
    bool by_stack = selection->matched[FILTER_FUNCTION] || selection->matched[FILTER_MODULE];
    return selection->has_range || selection->matched[FILTER_THREAD] || (with_flows && by_stack);
}

static void add_size(Traffic *traffic, StoreMpiSize more)
{
    StoreMpiSize *size = groups_row(traffic->sizes, (GroupKey){{more.site_id, more.from_bytes}});
    *size = (StoreMpiSize){more.site_id, more.from_bytes, size->messages + more.messages,
                           size->bytes + more.bytes};
    traffic->by_site[more.site_id].transfers += more.messages;
    traffic->by_site[more.site_id].transfer_bytes += more.bytes;
}

static void add_flow(Traffic *traffic, int32_t rank, const StoreMpiPair *pair)
{
    bool is_get = pair->deed == STORE_DEED_GET;
    int32_t from = is_get ? pair->peer : rank, to = is_get ? rank : pair->peer;
    Flow *flow = groups_row(traffic->flows, (GroupKey){{from, to}});
    flow->from = from;
    flow->to = to;
    flow->messages += pair->messages;
    flow->bytes += pair->bytes;
    if (pair->deed != STORE_DEED_SEND) {
        flow->one_sided_messages += pair->messages;
        flow->one_sided_bytes += pair->bytes;
    }
}

static void add_totals(const Selection *selection, Traffic *traffic)
{
    const Result *result = selection->result;
    for (uint32_t id = 1; id < result->mpi_site_count; id++) {
        const StoreMpiSite *site = &result->mpi_sites[id];
        if (selection_admits_site(selection, id))
            traffic->by_site[id] = (CallSum){site->calls,      0,
                                             site->total_ns,   site->longest_ns,
                                             site->sent_bytes, site->received_bytes};
    }
    for (uint32_t i = 1; i < result->mpi_size_count; i++)
        if (selection_admits_site(selection, result->mpi_sizes[i].site_id))
            add_size(traffic, result->mpi_sizes[i]);
    for (uint32_t i = 1; traffic->flows && i < result->mpi_pair_count; i++) {
        const StoreMpiPair *pair = &result->mpi_pairs[i];
        if (selection_admits_process(selection, pair->process_id))
            add_flow(traffic, result_rank_of(result, pair->process_id)->rank, pair);
    }
}

static void add_transfer(const Sums *sums, const StoreMpiStep *step)
{
    uint32_t site_id = step->posted_site_id ?: step->site_id;
    if (!selection_admits_site(sums->selection, site_id))
        return;
    CallSum moved = {.sent_bytes = step->sent_bytes, .received_bytes = step->received_bytes};
    call_sum_add(&sums->traffic->by_site[site_id], &moved);
    int64_t bytes = call_sum_bytes(&moved);
    int64_t from_bytes = bytes > 0 ? INT64_C(1) << (g_bit_storage((gulong)bytes) - 1) : 0;
    if (bytes > 0 || step->deed != STORE_DEED_COLLECTIVE)
        add_size(sums->traffic, (StoreMpiSize){site_id, from_bytes, 1, bytes});
    bool is_flow = step->deed != STORE_DEED_RECEIVE && step->deed != STORE_DEED_COLLECTIVE;
    if (sums->traffic->flows && is_flow)
        add_flow(sums->traffic, result_rank_at(sums->selection->result, site_id)->rank,
                 &(StoreMpiPair){0, step->peer, step->deed, 1, bytes});
}

/* A call that the range cuts has that part of its time, and counts where it began. */
static void add_step(const StoreMpiStep *step, void *context)
{
    const Sums *sums = context;
    const Selection *selection = sums->selection;
    if (!selection_admits_thread(selection, step->thread_id))
        return;
    bool begins_inside = step->start_ns >= selection->from_ns;
    if (step->calls > 0 && selection_admits_site(selection, step->site_id)) {
        int64_t inside_ns = MAX(step->end_ns - step->start_ns - step->gap_ns, 0);
        int64_t kept_ns = selection_clip(selection, step->start_ns, step->end_ns, inside_ns);
        call_sum_add(&sums->traffic->by_site[step->site_id],
                     &(CallSum){begins_inside * step->calls, 0, kept_ns, kept_ns / step->calls});
    }
    bool moves = step->deed == STORE_DEED_RECEIVE ||
                 (step->begins && step->deed != STORE_DEED_NONE && step->deed != STORE_DEED_PROBE);
    if (moves && begins_inside)
        add_transfer(sums, step);
}

static void add_open_calls(const Selection *selection, Traffic *traffic)
{
    const Result *result = selection->result;
    for (uint32_t i = 1; i < result->mpi_open_call_count; i++) {
        const StoreMpiOpenCall *call = &result->mpi_open_calls[i];
        int64_t end_ns = MAX(result_rank_at(result, call->site_id)->end_ns, call->since_ns);
        if (!selection_admits_thread(selection, call->thread_id) ||
            !selection_admits_site(selection, call->site_id) ||
            call->since_ns >= selection->to_ns || end_ns < selection->from_ns)
            continue;
        if (call->leeway & STORE_LEEWAY_POLLING) /* Its calls are in the totals already. */
            continue;
        int64_t ns = selection_clip(selection, call->since_ns, end_ns, end_ns - call->since_ns);
        ns = MIN(ns, STORE_LARGEST_AMOUNT / result->mpi_open_call_count);
        call_sum_add(&traffic->by_site[call->site_id], &(CallSum){0, 1, ns, ns});
    }
}

Traffic *traffic_new(const Selection *selection, bool with_flows, GError **error)
{
    const Result *result = selection->result;
    g_autoptr(Traffic) traffic = g_new(Traffic, 1);
    *traffic = (Traffic){g_new0(CallSum, result->mpi_site_count), groups_new(sizeof(StoreMpiSize)),
                         with_flows ? groups_new(sizeof(Flow)) : NULL};
    if (!traffic_needs_steps(selection, with_flows))
        add_totals(selection, traffic);
    else if (!result_visit_mpi_steps(result, selection->from_ns, selection->to_ns, add_step,
                                     &(Sums){selection, traffic}, error))
        return NULL;
    add_open_calls(selection, traffic);
    return g_steal_pointer(&traffic);
}

void traffic_free(Traffic *traffic)
{
    g_free(traffic->by_site);
    groups_free(traffic->sizes);
    g_clear_pointer(&traffic->flows, groups_free);
    g_free(traffic);
}

uint32_t site_frame(const Result *result, uint32_t site_id)
{
    return caller_frame(result, result->mpi_sites[site_id].stack_id);
}

static GroupKey key_at(const Result *result, uint32_t site_id, uint32_t frame)
{
    ResultFrame place = result->frames[frame];
    return (GroupKey){{(uintptr_t)result->mpi_sites[site_id].call, place.function_id,
                       (uint64_t)place.file_id << 32 | place.line}};
}

GroupKey site_key(const Result *result, uint32_t site_id)
{
    return key_at(result, site_id, site_frame(result, site_id));
}

Groups *traffic_by_rank_and_place(const Result *result, const Traffic *traffic)
{
    Groups *places = groups_new(sizeof(CallPlace));
    g_autofree uint32_t *frames = g_new0(uint32_t, result->stack_count); /* ranks share stacks */
    for (uint32_t id = 1; id < result->mpi_site_count; id++) {
        const CallSum *sum = &traffic->by_site[id];
        if (!sum->calls && !sum->unfinished && !sum->total_ns && !sum->transfers)
            continue;
        uint32_t *frame = &frames[result->mpi_sites[id].stack_id];
        *frame = *frame ?: site_frame(result, id);
        GroupKey key = key_at(result, id, *frame);
        key.words[3] = result_rank_at(result, id)->rank;
        CallPlace *place = groups_row(places, key);
        if (!place->site_id || sum->total_ns > traffic->by_site[place->site_id].total_ns)
            place->site_id = id;
        call_sum_add(&place->sum, sum);
    }
    return places;
}

static int longest_first(const void *left, const void *right)
{
    int64_t a = (*(CallPlace *const *)left)->sum.total_ns;
    int64_t b = (*(CallPlace *const *)right)->sum.total_ns;
    return (a < b) - (a > b);
}

Groups *traffic_by_place(const Result *result, const Traffic *traffic)
{
    g_autoptr(Groups) parts = traffic_by_rank_and_place(result, traffic);
    Groups *places = groups_new(sizeof(CallPlace));
    for (unsigned i = 0; i < parts->rows->len; i++) {
        const CallPlace *part = parts->rows->pdata[i];
        CallPlace *place = groups_row(places, site_key(result, part->site_id));
        int64_t ns = part->sum.total_ns;
        place->least_ns = place->ranks == 0 ? ns : MIN(place->least_ns, ns);
        if (place->ranks++ == 0 || ns > place->most_ns) {
            place->site_id = part->site_id;
            place->most_ns = ns;
        }
        call_sum_add(&place->sum, &part->sum);
    }
    g_ptr_array_sort(places->rows, longest_first);
    return places;
}
