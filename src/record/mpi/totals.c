#include "record/mpi/totals.h"

static bool is_of_mpi(const Rank *rank, CodeLocation location)
{
    return module_is_of_mpi(
        modules_get(rank->context->profile->modules, location_module(location)));
}

static uint32_t stack_of(Rank *rank, uint32_t node)
{
    RankContext *context = rank->context;
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(CodeLocation));
    uint32_t limit = rank->book->node_count;
    limit = MIN(limit, WIRE_MPI_NODES);
    /* A parent comes before its children, so even a scribbled chain ends. */
    while (node >= WIRE_NODE_FIRST && node < limit && frames->len < UNWIND_FRAME_LIMIT) {
        const WireMpiNode *entry = &rank->book->nodes[node];
        CodeLocation location =
            agent_records_location(context->records, READ_ONCE(entry->location));
        if (frames->len > 0 || !is_of_mpi(rank, location))
            g_array_append_val(frames, location);
        limit = node;
        node = READ_ONCE(entry->parent);
    }
    jit_process_locate(rank->jit, (CodeLocation *)frames->data, frames->len, JIT_NOW);
    g_autoptr(GArray) trail = stack_trail_new();
    UnwindEnd end = node == WIRE_NODE_ROOT ? UNWIND_COMPLETE : UNWIND_NO_RULE;
    return profile_stack(context->profile, (const CodeLocation *)frames->data,
                         (UnwindResult){frames->len, end}, trail);
}

void totals_find_sites(Rank *rank)
{
    uint32_t count = rank->book->site_count;
    while (rank->sites->len < MIN(count, WIRE_MPI_SITES) && !rank->was_damaged) {
        const WireMpiSite *entry = &rank->book->sites[rank->sites->len];
        if (rank_awaits_records(rank, READ_ONCE(entry->sequence)))
            return;
        uint32_t kind = READ_ONCE(entry->kind);
        const char *call = rank_text(entry->call);
        if (!g_str_has_prefix(call, "MPI")) {
            rank->was_damaged = true;
            return;
        }
        RankSite site = {.row = {.id = ++rank->context->sites_made,
                                 .process_id = rank->row.process_id,
                                 .stack_id = stack_of(rank, READ_ONCE(entry->node)),
                                 .call = call,
                                 .kind = kind < STORE_MPI_KINDS ? (uint8_t)kind : STORE_MPI_OTHER}};
        rank->buffers_sends |=
            g_str_has_prefix(call, "MPI_Bsend") || g_str_has_prefix(call, "MPI_Ibsend");
        g_array_append_val(rank->sites, site);
    }
}

static void put_site(Rank *rank, RankSite *site, const WireMpiSite *entry)
{
    RankContext *context = rank->context;
    WireMpiSums sums = entry->sums;
    atomic_thread_fence(memory_order_acquire);
    uint64_t total_ns = (uint64_t)tick_map_length_ns(&context->ticks, sums.ticks);
    rank->was_damaged |= !rank_is_amount(sums.calls | sums.sent_bytes | sums.received_bytes |
                                         sums.transfers | sums.longest_ticks | total_ns) ||
                         sums.calls < site->put.calls;
    /* Steps may refer to it already, so it needs a row even then. */
    if (rank->was_damaged)
        sums = site->put;
    if (site->was_put && memcmp(&sums, &site->put, sizeof sums) == 0)
        return;
    site->put = sums;
    site->was_put = true;
    StoreMpiSite *row = &site->row;
    row->calls = rank_amount(sums.calls);
    row->sent_bytes = rank_amount(sums.sent_bytes);
    row->received_bytes = rank_amount(sums.received_bytes);
    row->total_ns = tick_map_length_ns(&context->ticks, sums.ticks);
    row->longest_ns = MIN(tick_map_length_ns(&context->ticks, sums.longest_ticks), row->total_ns);
    g_array_append_val(context->profile->batch->mpi.sites, *row);
    for (int bits = 0; sums.transfers > 0 && bits < WIRE_MPI_BUCKETS; bits++) {
        StoreMpiSize size = {row->id, INT64_C(1) << bits >> 1,
                             rank_amount(READ_ONCE(entry->sizes[bits].messages)),
                             rank_amount(READ_ONCE(entry->sizes[bits].bytes))};
        bool is_wild = size.messages == RANK_LARGEST_AMOUNT || size.bytes == RANK_LARGEST_AMOUNT;
        rank->was_damaged |= is_wild;
        if (size.messages > 0 && !is_wild)
            g_array_append_val(context->profile->batch->mpi.sizes, size);
    }
}

/* Returns the sum of its figures, which grows whenever one of them does. */
static uint64_t read_pair(Rank *rank, guint number, WireMpiPair *pair)
{
    *pair = rank->book->pairs[number];
    atomic_signal_fence(memory_order_seq_cst);
    if (pair->peer < 0 || pair->peer >= rank->row.size)
        pair->peer = STORE_UNKNOWN;
    uint64_t sum = 0;
    for (int way = 0; way < WIRE_MPI_WAYS; way++) {
        WireMpiTraffic traffic = pair->ways[way];
        rank->was_damaged |= !rank_is_amount(traffic.messages | traffic.bytes);
        sum += traffic.messages + traffic.bytes;
    }
    if (rank->was_damaged)
        *pair = (WireMpiPair){0};
    return sum;
}

static guint count_pairs(Rank *rank)
{
    uint32_t count = rank->book->pair_count;
    if (rank->was_damaged)
        return 0;
    g_array_set_size(rank->pairs, CLAMP(count, rank->pairs->len, WIRE_MPI_PAIRS));
    return rank->pairs->len;
}

static void put_pairs(Rank *rank)
{
    static const uint8_t deeds[WIRE_MPI_WAYS] = {STORE_DEED_SEND, STORE_DEED_PUT, STORE_DEED_GET};
    for (guint i = 0, count = count_pairs(rank); i < count; i++) {
        RankPair *known = &g_array_index(rank->pairs, RankPair, i);
        WireMpiPair pair;
        uint64_t sum = read_pair(rank, i, &pair);
        for (int way = 0; sum != known->put_sum && way < WIRE_MPI_WAYS; way++) {
            StoreMpiPair row = {rank->row.process_id, pair.peer, deeds[way],
                                rank_amount(pair.ways[way].messages),
                                rank_amount(pair.ways[way].bytes)};
            if (row.messages > 0)
                g_array_append_val(rank->context->profile->batch->mpi.pairs, row);
        }
        known->put_sum = sum;
    }
}

void totals_glance(Rank *rank, Glance *glance)
{
    for (guint i = 0, count = count_pairs(rank); i < count; i++) {
        RankPair *known = &g_array_index(rank->pairs, RankPair, i);
        WireMpiPair pair;
        uint64_t sum = read_pair(rank, i, &pair);
        WireMpiTraffic sent = pair.ways[WIRE_MPI_SENT];
        WireMpiTraffic put = pair.ways[WIRE_MPI_PUT];
        GlancePair seen = {rank->row.rank, pair.peer, rank_amount(sent.messages + put.messages),
                           rank_amount(sent.bytes + put.bytes), rank->row.world};
        if (sum != known->glanced_sum && seen.peer >= 0 && seen.messages > 0)
            g_array_append_val(glance->pairs, seen);
        known->glanced_sum = sum;
    }
}

static void put_members(Rank *rank)
{
    uint32_t count = rank->was_damaged ? 0 : rank->book->communicator_count;
    for (; rank->members_put < MIN(count, WIRE_MPI_COMMUNICATORS); rank->members_put++) {
        const WireMpiCommunicator *entry = &rank->book->communicators[rank->members_put];
        StoreMpiMember row = {rank->row.process_id, READ_ONCE(entry->id),
                              READ_ONCE(entry->position), READ_ONCE(entry->size)};
        if (row.communicator != 0 && row.position >= 0 && row.position < row.size)
            g_array_append_val(rank->context->profile->batch->mpi.members, row);
    }
}

void totals_put(Rank *rank)
{
    for (guint i = 1; i < rank->sites->len; i++)
        put_site(rank, &g_array_index(rank->sites, RankSite, i), &rank->book->sites[i]);
    put_pairs(rank);
    put_members(rank);
}
