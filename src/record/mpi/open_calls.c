#include "record/mpi/open_calls.h"

#include "record/clock.h"
#include "record/procfs.h"

#define LONG_CALL_NS (500 * NS_PER_MS)

typedef struct {
    StoreMpiOpenCall row; /* which owns its peers */
    const StoreMpiSite *site;
} OpenCall;

static int compare_ranges(const void *a, const void *b)
{
    int32_t left = ((const WireMpiRange *)a)->first;
    int32_t right = ((const WireMpiRange *)b)->first;
    return (left > right) - (left < right);
}

/* NULL if there are none, or if any is no rank of this world. */
static char *describe_ranges(GArray *ranges, int32_t world_size)
{
    g_array_sort(ranges, compare_ranges);
    const WireMpiRange *all = (const WireMpiRange *)ranges->data;
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < ranges->len;) {
        WireMpiRange range = all[i++];
        while (i < ranges->len && all[i].first <= (int64_t)range.last + 1) {
            range.last = MAX(range.last, all[i].last);
            i++;
        }
        if (range.first < 0 || range.last < range.first || range.last >= world_size)
            return NULL;
        g_string_append_printf(text, "%s%d", text->len ? "," : "", range.first);
        if (range.last > range.first)
            g_string_append_printf(text, "-%d", range.last);
    }
    return text->len ? g_strdup(text->str) : NULL;
}

static void describe_need(const Rank *rank, const WireMpiOpenCall *call, StoreMpiOpenCall *row)
{
    const WireMpiBook *book = rank->book;
    if (call->need == STORE_NEEDS_UNKNOWN || call->need >= STORE_NEEDS)
        return;
    row->need = (uint8_t)call->need;
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(WireMpiRange));
    if (call->communicator != 0) {
        const WireMpiCommunicator *group =
            &book->communicators[call->communicator % WIRE_MPI_COMMUNICATORS];
        uint32_t first = READ_ONCE(group->first_range) % WIRE_MPI_RANGES;
        uint32_t count = READ_ONCE(group->range_count);
        g_array_append_vals(ranges, &book->ranges[first], MIN(count, WIRE_MPI_RANGES - first));
        if (row->need == STORE_NEEDS_COLLECTIVE) {
            row->communicator = group->id;
            row->ordinal = rank_amount((uint64_t)call->ordinal);
        }
    } else if (call->peer_count <= WIRE_MPI_AWAITED_PEERS || row->need == STORE_NEEDS_ALL) {
        /* If it needs all, it needs those that are listed. */
        for (uint32_t i = 0; i < MIN(call->peer_count, WIRE_MPI_AWAITED_PEERS); i++)
            g_array_append_val(ranges, ((WireMpiRange){call->peers[i], call->peers[i]}));
    }
    row->peers = describe_ranges(ranges, rank->row.size);
}

/* Fails if there is no call, or if it ended meanwhile. */
static bool copy_call(const WireMpiOpenCall *call, WireMpiOpenCall *copy)
{
    uint64_t since_tick = call->since_tick;
    memcpy(copy, call, sizeof *copy);
    atomic_thread_fence(memory_order_seq_cst);
    return since_tick != 0 && call->since_tick == since_tick;
}

/* One that has been silent for longer than it polled has turned to other work. */
static bool is_polling(const Rank *rank, const WireMpiThread *thread, WireMpiOpenCall *poll)
{
    if (!copy_call(&thread->poll, poll))
        return false;
    uint64_t last_tick = thread->last_poll_tick;
    uint64_t silence = rank->seen_tick > last_tick ? rank->seen_tick - last_tick : 0;
    return silence < last_tick - poll->since_tick && silence < rank->context->longest_silence_ticks;
}

static uint8_t leeway_of(const Rank *rank, bool polls)
{
    const WireMpiBook *book = rank->book;
    return (READ_ONCE(book->pending_sends) != 0 || rank->buffers_sends ? STORE_LEEWAY_SENDS : 0) |
           (READ_ONCE(book->pending_receives) != 0 ? STORE_LEEWAY_RECEIVES : 0) |
           (rank->has_other_threads ? STORE_LEEWAY_THREADS : 0) |
           (polls ? STORE_LEEWAY_POLLING : 0);
}

static bool read_call(Rank *rank, const WireMpiThread *thread, OpenCall *out)
{
    WireMpiOpenCall call;
    WireMpiOpenCall poll;
    bool is_in_call = copy_call(&thread->call, &call);
    bool polls = is_polling(rank, thread, &poll);
    /* A call that began after the last poll, and has lasted, is no poll. */
    if (polls && is_in_call && call.site != poll.site)
        polls = call.since_tick + rank->context->longest_silence_ticks / 8 > rank->seen_tick;
    if (!polls && !is_in_call)
        return false;
    const WireMpiOpenCall *shown = polls ? &poll : &call;
    *out = (OpenCall){.row = {.thread_id = rank_thread_id(rank, thread->number),
                              .since_ns = rank_time(rank, shown->since_tick),
                              .leeway = leeway_of(rank, polls)},
                      .site = rank_site(rank, shown->site)};
    if (!out->site || out->row.thread_id == 0)
        return false;
    out->row.site_id = out->site->id;
    describe_need(rank, shown, &out->row);
    return true;
}

/* One that has died stays as it was last seen. */
static void look_whether_stopped(Rank *rank)
{
    g_autofree char *state =
        rank->is_gone || !rank->shares_pids ? NULL : procfs_status_field(rank->pid, "State");
    if (state && state[0] != 'Z' && state[0] != 'X')
        rank->is_stopped = state[0] == 'T' || state[0] == 't';
}

static void mark_if_stopped(Rank *rank, GArray *calls)
{
    int64_t since_ns = INT64_MAX;
    for (guint i = 0; i < calls->len; i++)
        since_ns = MIN(since_ns, g_array_index(calls, OpenCall, i).row.since_ns);
    if (since_ns < rank_time(rank, rank->seen_tick) - LONG_CALL_NS)
        look_whether_stopped(rank);
    else
        rank->is_stopped = false;
    for (guint i = 0; rank->is_stopped && i < calls->len; i++)
        g_array_index(calls, OpenCall, i).row.leeway |= STORE_LEEWAY_STOPPED;
}

static GArray *read_calls(Rank *rank)
{
    GArray *calls = g_array_new(false, false, sizeof(OpenCall));
    uint32_t count = rank->was_damaged ? 0 : rank->book->thread_count;
    for (uint32_t i = 0; i < MIN(count, WIRE_MPI_THREADS); i++) {
        OpenCall call;
        if (read_call(rank, &rank->book->threads[i], &call))
            g_array_append_val(calls, call);
    }
    mark_if_stopped(rank, calls);
    return calls;
}

void open_calls_put(Rank *rank)
{
    Batch *batch = rank->context->profile->batch;
    GArray *earlier = rank->threads_in_calls;
    for (guint i = 0; i < earlier->len; i++)
        g_array_append_val(batch->mpi.open_calls,
                           ((StoreMpiOpenCall){.thread_id = g_array_index(earlier, uint32_t, i)}));
    g_array_set_size(earlier, 0);
    g_autoptr(GArray) calls = read_calls(rank);
    for (guint i = 0; i < calls->len; i++) {
        StoreMpiOpenCall row = g_array_index(calls, OpenCall, i).row;
        g_autofree char *peers = (char *)row.peers;
        row.peers = peers ? g_string_chunk_insert(batch->text, peers) : NULL;
        g_array_append_val(batch->mpi.open_calls, row);
        g_array_append_val(earlier, row.thread_id);
    }
}

const GlanceCall *open_calls_glance(Rank *rank, Glance *glance, size_t *count)
{
    g_autoptr(GArray) calls = read_calls(rank);
    GlanceCall *seen = glance_keep(glance, g_new(GlanceCall, calls->len));
    int64_t seen_ns = rank_time(rank, rank->seen_tick);
    for (guint i = 0; i < calls->len; i++) {
        const OpenCall *call = &g_array_index(calls, OpenCall, i);
        seen[i] = (GlanceCall){.call = call->site->call,
                               .for_ns = MAX(seen_ns - call->row.since_ns, 0),
                               .need = call->row.need,
                               .peers = glance_keep(glance, (char *)call->row.peers),
                               .communicator = call->row.communicator,
                               .ordinal = call->row.ordinal,
                               .leeway = call->row.leeway};
        seen[i].frames = stack_names_frames(rank->context->names, call->site->stack_id, glance,
                                            &seen[i].frame_count);
    }
    *count = calls->len;
    return seen;
}
