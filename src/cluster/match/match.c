#include "cluster/match/match.h"

#include "cluster/match/waits.h"
#include "cluster/match/walk.h"
#include "store/mpi_writer.h"

typedef struct {
    StoreWriter *writer;
    Waits *waits;
    int64_t early;
} Match;

static Call *take_step(const MergePart *part, const StoreMpiStep *own, void *context)
{
    Match *match = context;
    StoreMpiStep step = *own;
    step.thread_id += part->thread_base;
    step.site_id += part->site_base;
    step.posted_site_id += step.posted_site_id ? part->site_base : 0;
    store_writer_add_mpi_step(match->writer, &step);
    return waits_take_step(match->waits, part, own);
}

static void take_message(const Side *send, const Side *receive, int32_t tag, void *context)
{
    Match *match = context;
    match->early += receive->end_ns < send->posted_ns;
    StoreMpiMessage message = {
        .start_ns = send->posted_ns,
        .end_ns = MAX(receive->end_ns, send->posted_ns),
        .from_thread_id = send->part->thread_base + send->thread_id,
        .to_thread_id = receive->part->thread_base + receive->thread_id,
        .send_site_id = send->part->site_base + send->posted_site_id,
        .receive_site_id = receive->part->site_base + receive->site_id,
        .tag = tag,
        .bytes = send->bytes,
    };
    store_writer_add_mpi_message(match->writer, &message);
}

static void take_collective(const Collective *collective, G_GNUC_UNUSED void *context)
{
    collective_blame(collective);
}

bool match_steps(const MergePart *parts, size_t count, StoreWriter *writer, StoreRun *run,
                 GError **error)
{
    Match match = {writer, waits_new(parts, count, writer), 0};
    Walk walk = {take_step, take_message, take_collective, &match, 0};
    bool walked = walk_steps(parts, count, &walk, error);
    run->unmatched_messages = walk.unmatched;
    run->early_messages = match.early;
    return waits_finish(match.waits, walked ? error : NULL) && walked;
}
