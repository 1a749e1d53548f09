#include "output/exports/trace_mpi.h"

#include "analysis/mpi/lateness.h"
#include "analysis/mpi/traffic.h"
#include "output/exports/mpi_steps.h"
#include "output/exports/timed.h"
#include "output/text.h"

/* A thread's latest call, to which further steps may add. */
typedef struct {
    LaidStep first;
    int64_t deeds;
    int64_t sent_bytes;
    int64_t received_bytes;
} Call;

typedef struct {
    Trace *trace;
    const Selection *selection;
    Call *calls;      /* by thread, as is the next */
    GPtrArray *waits; /* StoreMpiWaits */
} Writer;

static void set_count(json_t *facts, const char *key, int64_t count, int64_t least)
{
    if (count >= least)
        json_object_set_new(facts, key, json_integer(count));
}

static void set_caller(json_t *facts, const Result *result, uint32_t site_id)
{
    ResultFrame frame = result->frames[site_frame(result, site_id)];
    trace_set_text(facts, "caller", result->functions[frame.function_id].name);
    if (frame.file_id) {
        g_autofree char *line = text_source_line(result->files[frame.file_id].path, frame.line);
        json_object_set_new(facts, "line", json_string(line));
    }
}

static void write_call(const Writer *writer, const Call *call)
{
    const Result *result = writer->selection->result;
    const LaidStep *laid = &call->first;
    if (laid->start_ns == laid->end_ns)
        return;
    json_t *facts = json_object();
    set_caller(facts, result, laid->step.site_id);
    set_count(facts, "polls", laid->step.calls, 2);
    set_count(facts, "sent_bytes", call->sent_bytes, 1);
    set_count(facts, "received_bytes", call->received_bytes, 1);
    if (call->deeds == 1)
        set_count(facts, laid->step.deed == STORE_DEED_COLLECTIVE ? "root" : "peer",
                  laid->step.peer, 0);
    if (laid->is_unfinished)
        json_object_set_new(facts, "unfinished", json_true());
    trace_slice(writer->trace, (Track){laid->step.thread_id, TRACK_MPI}, laid->start_ns,
                laid->end_ns,
                trace_fields("mpi", result->mpi_sites[laid->step.site_id].call, facts));
}

static void take_step(const LaidStep *laid, void *context)
{
    const Writer *writer = context;
    const StoreMpiStep *step = &laid->step;
    Call *call = &writer->calls[step->thread_id];
    if (laid->is_first) {
        write_call(writer, call);
        *call = (Call){*laid};
    }
    call->deeds += step->deed != STORE_DEED_NONE;
    /* The second step of a non-blocking deed repeats the bytes of its first. */
    if (step->begins || step->deed == STORE_DEED_RECEIVE || step->deed == STORE_DEED_NONE) {
        call->sent_bytes += step->sent_bytes;
        call->received_bytes += step->received_bytes;
    }
}

static bool admits_call(const Selection *selection, uint32_t thread_id, uint32_t site_id)
{
    return selection_admits(selection, thread_id, selection->result->mpi_sites[site_id].stack_id);
}

static json_t *describe_end(const Result *result, const StoreMpiMessage *message, const char *name,
                            const char *other, uint32_t other_site_id)
{
    json_t *facts = json_pack("{sisisI}", other, result_rank_at(result, other_site_id)->rank, "tag",
                              message->tag, "bytes", (json_int_t)message->bytes);
    return trace_fields("message", name, facts);
}

static void write_message(const StoreMpiMessage *message, void *context)
{
    const Writer *writer = context;
    const Selection *selection = writer->selection;
    if (message->start_ns < selection->from_ns || message->end_ns > selection->to_ns ||
        !admits_call(selection, message->from_thread_id, message->send_site_id) ||
        !admits_call(selection, message->to_thread_id, message->receive_site_id))
        return;
    const Result *result = selection->result;
    trace_arrow(
        writer->trace,
        (ArrowEnd){{message->from_thread_id, TRACK_MPI},
                   message->start_ns,
                   describe_end(result, message, "sends", "to", message->receive_site_id)},
        (ArrowEnd){{message->to_thread_id, TRACK_MPI},
                   message->end_ns,
                   describe_end(result, message, "receives", "from", message->send_site_id)});
}

static void keep_wait(const StoreMpiWait *wait, void *context)
{
    const Writer *writer = context;
    if (admits_call(writer->selection, wait->thread_id, wait->site_id))
        by_thread_add(writer->waits, wait->thread_id, wait, sizeof *wait);
}

static void write_waits(const Writer *writer, GArray *waits)
{
    const Result *result = writer->selection->result;
    int64_t end_ns = writer->selection->from_ns;
    sort_by_time(waits);
    for (unsigned i = 0; i < waits->len; i++) {
        const StoreMpiWait *wait = &g_array_index(waits, StoreMpiWait, i);
        int64_t start_ns = MAX(wait->start_ns, end_ns);
        end_ns = CLAMP(wait->end_ns, end_ns, writer->selection->to_ns);
        if (start_ns >= end_ns || wait->pattern >= STORE_MPI_PATTERNS)
            continue;
        json_t *facts =
            json_pack("{si}", "caused_by", result_rank_at(result, wait->late_site_id)->rank);
        trace_set_text(facts, "late_call", result->mpi_sites[wait->late_site_id].call);
        trace_slice(writer->trace, (Track){wait->thread_id, TRACK_MPI_WAITS}, start_ns, end_ns,
                    trace_fields("mpi-wait", pattern_names[wait->pattern], facts));
    }
}

bool trace_mpi_write(Trace *trace, const Selection *selection, GError **error)
{
    const Result *result = selection->result;
    if (result->rank_count <= 1)
        return true;
    g_autofree Call *calls = g_new0(Call, result->thread_count);
    g_autoptr(GPtrArray) waits = by_thread_new(result);
    Writer writer = {trace, selection, calls, waits};
    int64_t from_ns = selection->from_ns, to_ns = selection->to_ns;
    if (!mpi_steps_visit(selection, take_step, &writer, error) ||
        !result_visit_mpi_waits(result, from_ns, to_ns, keep_wait, &writer, error))
        return false;
    for (uint32_t id = 1; id < result->thread_count; id++) {
        write_call(&writer, &calls[id]);
        if (waits->pdata[id])
            write_waits(&writer, waits->pdata[id]);
    }
    return result_visit_mpi_messages(result, from_ns, to_ns, write_message, &writer, error);
}
