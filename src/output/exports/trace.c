/* Each thread has a track for its state, one for its waits and one for its stacks. */
#include "analysis/heap/levels.h"
#include "analysis/mpi/caveats.h"
#include "analysis/waits/path_walk.h"
#include "analysis/waits/waiting.h"
#include "output/calls/trace_calls.h"
#include "output/export.h"
#include "output/exports/labels.h"
#include "output/exports/trace_mpi.h"
#include "output/exports/trace_stacks.h"
#include "output/heap/counters.h"
#include "output/regions/trace_regions.h"
#include "output/target.h"
#include "output/text.h"

#define MOST_COUNTS 2000
#define SHORTEST_COUNT_NS 10000000

typedef struct {
    const Selection *selection;
    Trace *trace;
    const TraceStacks *stacks;
    int64_t count_ns;   /* the interval of the CPU counter */
    double *running_ns; /* by interval */
} Writer;

static void set_made_text(json_t *object, const char *key, char *taken)
{
    trace_set_text(object, key, taken);
    g_free(taken);
}

/* Takes `fields`. */
static void write_slice(Writer *writer, Track track, int64_t start_ns, int64_t end_ns,
                        json_t *fields)
{
    g_autoptr(json_t) owned = fields;
    start_ns = MAX(start_ns, writer->selection->from_ns);
    end_ns = MIN(end_ns, writer->selection->to_ns);
    if (start_ns < end_ns)
        trace_slice(writer->trace, track, start_ns, end_ns, g_steal_pointer(&owned));
}

static void write_state(Writer *writer, const ThreadSpan *span)
{
    const struct {
        int64_t ns;
        const char *name, *mostly, *colour;
    } states[] = {
        {span->running_ns, "running", "mostly running", "thread_state_running"},
        {span->ready_ns, "ready", "mostly ready", "thread_state_runnable"},
        {span->blocked_ns, "blocked", "mostly blocked", "thread_state_sleeping"},
    };
    int64_t length_ns = span->end_ns - span->start_ns;
    const char *name = "mixed", *colour = "thread_state_unknown";
    bool is_pure = false;
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
        if (states[i].ns > length_ns / 2) {
            is_pure = states[i].ns == length_ns;
            name = is_pure ? states[i].name : states[i].mostly;
            colour = states[i].colour;
        }
    }
    json_t *parts =
        is_pure ? NULL
                : json_pack("{sIsIsI}", "running_ns", (json_int_t)span->running_ns, "ready_ns",
                            (json_int_t)span->ready_ns, "blocked_ns", (json_int_t)span->blocked_ns);
    json_t *fields = trace_fields("state", name, parts);
    trace_set_text(fields, "cname", colour);
    write_slice(writer, (Track){span->thread_id, TRACK_STATE}, span->start_ns, span->end_ns,
                fields);
}

static void write_wait(Writer *writer, const Stretch *stretch)
{
    const Result *result = writer->selection->result;
    const StoreWait *wait = stretch->wait;
    g_autofree char *object = wait->object_id ? object_display_name(result, wait->object_id) : NULL;
    bool object_says_it = object &&
                          g_strcmp0(result->objects[wait->object_id].kind, wait->reason) == 0 &&
                          g_str_has_prefix(object, wait->reason);
    g_autofree char *name =
        object_says_it ? g_strdup(object) : g_strjoin(": ", wait->reason, object, NULL);
    json_t *facts = json_pack("{ss}", "reason", wait->reason);
    trace_set_text(facts, "object", object);
    set_made_text(facts, "stack", trace_stacks_describe(writer->stacks, wait->stack_id));
    if (wait->holder_thread_id)
        set_made_text(facts, "holder", label_of_thread(result, wait->holder_thread_id));
    set_made_text(facts, "holder_stack",
                  trace_stacks_describe(writer->stacks, wait->holder_stack_id));
    if (wait->unfinished)
        json_object_set_new(facts, "unfinished", json_true());
    write_slice(writer, (Track){wait->thread_id, TRACK_WAITS}, stretch->start_ns, stretch->end_ns,
                trace_fields("wait", name, facts));
}

static ArrowEnd arrow_end(const Writer *writer, uint32_t thread_id, int64_t time_ns,
                          const char *name, uint32_t other_id)
{
    json_t *facts = json_object();
    set_made_text(facts, "thread", label_of_thread(writer->selection->result, other_id));
    return (ArrowEnd){{thread_id, TRACK_WAITS}, time_ns, trace_fields("wake-up", name, facts)};
}

static void write_arrow(Writer *writer, const StoreWait *wait)
{
    const Selection *selection = writer->selection;
    uint32_t waker_id = wait->waker_thread_id;
    int64_t woken_ns = MIN(wait->woken_ns, wait->end_ns);
    if (!waker_id || waker_id == wait->thread_id || !selection_admits_thread(selection, waker_id) ||
        woken_ns < selection->from_ns || wait->end_ns > selection->to_ns)
        return;
    trace_arrow(writer->trace, arrow_end(writer, waker_id, woken_ns, "wakes", wait->thread_id),
                arrow_end(writer, wait->thread_id, wait->end_ns, "woken by", waker_id));
}

static int64_t range_end_ns(const Selection *selection)
{
    return CLAMP(selection->result->run.elapsed_ns, selection->from_ns, selection->to_ns);
}

static void count_running(Writer *writer, const ThreadSpan *span)
{
    int64_t from_ns = writer->selection->from_ns;
    int64_t end_ns = MIN(span->end_ns, range_end_ns(writer->selection));
    double share = (double)span->running_ns / (double)(span->end_ns - span->start_ns);
    for (int64_t at_ns = MAX(span->start_ns, from_ns); share > 0 && at_ns < end_ns;) {
        int64_t step_ns =
            MIN(writer->count_ns - (at_ns - from_ns) % writer->count_ns, end_ns - at_ns);
        writer->running_ns[(at_ns - from_ns) / writer->count_ns] += share * (double)step_ns;
        at_ns += step_ns;
    }
}

static void write_counter(Writer *writer)
{
    int64_t at_ns = writer->selection->from_ns, end_ns = range_end_ns(writer->selection);
    for (const double *running_ns = writer->running_ns;; running_ns++) {
        int64_t length_ns = MIN(writer->count_ns, end_ns - at_ns);
        double cores = length_ns ? *running_ns / (double)length_ns : 0;
        trace_count(writer->trace, at_ns,
                    trace_fields("cpu", "CPU use", json_pack("{sf}", "cores", cores)));
        if (!length_ns)
            break;
        at_ns += length_ns;
    }
}

static void write_threads(Writer *writer, Lanes *lanes, FILE *out)
{
    bool has_spans = false;
    for (uint32_t id = 1; id < writer->selection->result->thread_count && !ferror(out); id++) {
        if (!selection_admits_thread(writer->selection, id))
            continue;
        const Lane *lane = lanes_lay_out(lanes, id);
        has_spans |= lane->span_count > 0;
        for (unsigned i = 0; i < lane->span_count; i++) {
            write_state(writer, &lane->spans[i]);
            count_running(writer, &lane->spans[i]);
        }
        for (unsigned i = 0; i < lane->waits->len; i++) {
            const Stretch *stretch = &g_array_index(lane->waits, Stretch, i);
            write_wait(writer, stretch);
            write_arrow(writer, stretch->wait);
        }
        trace_stacks_write(writer->stacks, writer->trace, id, lane->stacks);
    }
    if (has_spans)
        write_counter(writer);
}

static void keep_segment(const PathSegment *segment, void *segments)
{
    g_array_append_vals(segments, segment, 1);
}

static void write_path(Writer *writer, const GArray *latest_first)
{
    static const char *const classes[PATH_CLASSES] = {[PATH_RUNNING] = "running",
                                                      [PATH_AWAITED] = "awaited",
                                                      [PATH_BLOCKED] = "blocked",
                                                      [PATH_HAND_OVER] = "hand-over"};
    for (unsigned i = latest_first->len; i-- > 0;) {
        const PathSegment *segment = &g_array_index(latest_first, PathSegment, i);
        if (!selection_admits_thread(writer->selection, segment->thread_id))
            continue;
        g_autofree char *thread = label_of_thread(writer->selection->result, segment->thread_id);
        g_autofree char *name = g_strjoin(": ", thread, classes[segment->class], NULL);
        json_t *facts = json_object();
        set_made_text(facts, "stack", trace_stacks_describe(writer->stacks, segment->stack_id));
        write_slice(writer, (Track){0, TRACK_PATH}, segment->start_ns, segment->end_ns,
                    trace_fields("path", name, facts));
    }
}

/* Perfetto shows a file's metadata only on request, so each is also a bar across the trace. */
static void write_notes(Writer *writer, const GPtrArray *caveats)
{
    Track track = {0, TRACK_NOTES};
    int64_t start_ns = writer->selection->from_ns;
    int64_t end_ns = MAX(range_end_ns(writer->selection), start_ns + 1);
    g_autoptr(GPtrArray) titles = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < caveats->len; i++) {
        g_ptr_array_add(titles, trace_title("note", caveats->pdata[i]));
        trace_begin(writer->trace, track, start_ns, titles->pdata[i]);
    }
    for (unsigned i = titles->len; i-- > 0;)
        trace_end(writer->trace, track, end_ns, titles->pdata[i]);
}

static void warn_of_gaps(const Selection *selection, GPtrArray *caveats)
{
    g_autoptr(GPtrArray) raw = g_ptr_array_new_with_free_func(g_free);
    if (selection->result->rank_count > 1)
        mpi_warn_of_waits(selection, raw);
    if (selection->presence)
        messages_add(raw, "--region chooses the stacks, waits and regions of a trace. Its other "
                          "tracks are whole.");
    output_warn_aside(raw);
    for (unsigned i = 0; i < raw->len; i++)
        g_ptr_array_add(caveats, text_escape(raw->pdata[i]));
}

static bool write_trace(const Selection *selection, FILE *out, GError **error)
{
    const Result *result = selection->result;
    g_autoptr(GPtrArray) caveats = labels_of_caveats(selection, error);
    g_autoptr(Lanes) lanes = caveats ? lanes_read(selection, error) : NULL;
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(PathSegment));
    bool has_path = result_has_analysis(result, "threading") && result->run.wait_source;
    g_autoptr(GArray) levels = lanes ? heap_levels_read(selection, error) : NULL;
    g_autoptr(GArray) calls = levels ? trace_calls_read(selection, caveats, error) : NULL;
    g_autoptr(GArray) regions = calls ? trace_regions_read(selection, caveats, error) : NULL;
    if (!regions || (has_path && !path_walk(result, keep_segment, path, error)))
        return false;
    if (thread_spans_caveat(result))
        g_ptr_array_add(caveats, text_escape(thread_spans_caveat(result)));
    warn_of_gaps(selection, caveats);

    g_autofree char *command = label_of_command(result);
    fputs("{\"traceEvents\": ", out);
    g_autoptr(TraceStacks) stacks = trace_stacks_new(selection);
    g_autofree double *running_ns = g_new0(double, MOST_COUNTS);
    int64_t count_ns = (range_end_ns(selection) - selection->from_ns) / MOST_COUNTS + 1;
    Writer writer = {selection, trace_new(result, out), stacks, MAX(count_ns, SHORTEST_COUNT_NS),
                     running_ns};
    write_notes(&writer, caveats);
    write_path(&writer, path);
    write_threads(&writer, lanes, out);
    trace_calls_write(writer.trace, result, calls);
    trace_regions_write(writer.trace, selection, regions);
    trace_count_heap(writer.trace, selection, levels);
    bool is_whole = trace_mpi_write(writer.trace, selection, error);
    trace_finish(writer.trace);
    fputs(",\n\"metadata\": ", out);
    json_write(json_pack("{ssssso}", "exporter", "dwell " DWELL_VERSION, "command", command,
                         "warnings", json_of_messages(caveats)),
               out);
    fputs("}\n", out);
    return is_whole;
}

const ExportFormat export_trace = {
    .name = "trace",
    .purpose = "threads' states, stacks, waits and messages over time, for Perfetto",
    .needs_times = true,
    .write = write_trace,
};
