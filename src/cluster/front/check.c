#include "cluster/front/check.h"

#include "store/rows.h"

/* Low enough that nothing overflows when times are added or subtracted. */
#define LONGEST_NS (INT64_C(1) << 58)

static bool is_time(int64_t ns)
{
    return ns >= 0 && ns <= LONGEST_NS;
}

static bool is_text(const char *text)
{
    return strlen(text) <= PROTOCOL_TEXT_BYTES && g_utf8_validate(text, -1, NULL);
}

static bool skip_rank(const char **text, uint64_t *rank)
{
    if (!g_ascii_isdigit(**text))
        return false;
    *rank = g_ascii_strtoull(*text, (char **)text, 10);
    return true;
}

static bool are_peers(const char *text, int32_t size)
{
    if (strlen(text) > PROTOCOL_PEERS_BYTES)
        return false;
    for (uint64_t first = 0; skip_rank(&text, &first); text++) {
        uint64_t last = first;
        if (*text == '-' && (text++, !skip_rank(&text, &last)))
            return false;
        if (last < first || last >= (uint64_t)size)
            return false;
        if (*text != ',')
            return *text == '\0';
    }
    return false;
}

static bool is_stack(const Link__Report *report, const uint32_t *indexes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (indexes[i] >= report->n_frames)
            return false;
    }
    return count <= PROTOCOL_MOST_FRAMES;
}

static bool is_call(const Link__Report *report, const Link__Call *call, int32_t size)
{
    return is_text(call->name) && is_time(call->for_ns) && call->need < STORE_NEEDS &&
           (!*call->peers || are_peers(call->peers, size)) && call->ordinal >= 0 &&
           is_stack(report, call->frames, call->n_frames) && call->leeway <= STORE_LEEWAY_ALL;
}

static bool is_member(const Link__Report *report, uint32_t world, int32_t rank)
{
    return world < report->n_worlds && rank >= 0 && rank < report->worlds[world]->size;
}

static bool is_rank(const Link__Report *report, const Link__Rank *rank)
{
    if (!is_member(report, rank->world, rank->rank) ||
        !is_stack(report, rank->work_frames, rank->n_work_frames))
        return false;
    for (size_t i = 0; i < rank->n_open_calls; i++) {
        if (!is_call(report, rank->open_calls[i], report->worlds[rank->world]->size))
            return false;
    }
    return rank->pid >= 0 && rank->end < STORE_RANK_ENDS && is_time(rank->elapsed_ns) &&
           rank->mpi_ns >= 0 && rank->mpi_ns <= rank->elapsed_ns && rank->calls >= 0 &&
           rank->sent_messages >= 0 && rank->sent_bytes >= 0 && rank->progress >= 0 &&
           rank->n_open_calls <= PROTOCOL_MOST_OPEN_CALLS;
}

static bool is_pair(const Link__Report *report, const Link__Pair *pair)
{
    return is_member(report, pair->world, pair->rank) &&
           is_member(report, pair->world, pair->peer) && pair->messages >= 0 && pair->bytes >= 0;
}

static bool is_node(const Link__Node *node)
{
    return node && is_text(node->name) && node->cpus >= 0 && node->cpus <= INT32_MAX &&
           node->memory_bytes >= 0 && is_time(node->load_ns) && is_time(node->busy_ns) &&
           node->used_bytes >= 0 && node->received_bytes >= 0 && node->sent_bytes >= 0 &&
           node->clock_offset_ns >= -LONGEST_NS && node->clock_offset_ns <= LONGEST_NS &&
           is_time(node->clock_error_ns);
}

static bool is_report(const Link__Report *report)
{
    bool is_good = is_node(report->node) && is_time(report->age_ns) &&
                   report->n_worlds <= PROTOCOL_MOST_WORLDS;
    for (size_t i = 0; is_good && i < report->n_worlds; i++)
        is_good = report->worlds[i]->size > 0 && report->worlds[i]->size <= PROTOCOL_MOST_RANKS;
    for (size_t i = 0; is_good && i < report->n_frames; i++)
        is_good = is_text(report->frames[i]->function) && is_text(report->frames[i]->file);
    for (size_t i = 0; is_good && i < report->n_ranks; i++)
        is_good = is_rank(report, report->ranks[i]);
    for (size_t i = 0; is_good && i < report->n_pairs; i++)
        is_good = is_pair(report, report->pairs[i]);
    return is_good;
}

static bool is_chunk(const Link__Chunk *chunk)
{
    return chunk->data.len > 0 && chunk->offset >= 0 && chunk->offset < chunk->file_bytes &&
           (int64_t)chunk->data.len <= chunk->file_bytes - chunk->offset;
}

Link__Request *check_request(GBytes *bytes)
{
    g_autoptr(Link__Request) request = protocol_unpack(&link__request__descriptor, bytes);
    if (!request || request->sender == 0 || request->sequence == 0)
        return NULL;
    if (request->body_case == LINK__REQUEST__BODY_REPORT &&
        (g_bytes_get_size(bytes) > PROTOCOL_REPORT_BYTES || !is_report(request->report)))
        return NULL;
    if (request->body_case == LINK__REQUEST__BODY_CHUNK && !is_chunk(request->chunk))
        return NULL;
    return g_steal_pointer(&request);
}
