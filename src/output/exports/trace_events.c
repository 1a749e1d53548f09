/* Slices are pairs of a beginning and an end. With lengths instead, a reader's rounding could make
 * neighbours overlap, and slices that coincide would have no order. */
#include "output/exports/trace_events.h"

#include "analysis/mpi/ranks.h"
#include "output/target.h"
#include "output/text.h"

/* Above every id that Linux gives. */
#define FIRST_SPARE_ID 10000000
#define EVENTS_THAT_LOAD_WELL 6000000

struct Trace {
    const Result *result;
    FILE *out;
    int64_t *pids;          /* by process */
    int64_t *tids;          /* by thread and kind; 0 until the track is named */
    bool *is_last_with_tid; /* by thread */
    bool *process_is_named;
    const StoreRank **ranks; /* by process */
    int64_t events;
    int64_t arrows;
    int64_t overlapping;
};

/* At once, so that the user need not wait for the rest. */
static void warn_of_size(void)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new();
    g_ptr_array_add(warnings, "This trace is growing past what a browser loads well. Narrow it "
                              "with --from, --to, --thread or --rank.");
    output_warn_aside(warnings);
}

static void start_event(Trace *trace, char phase, int64_t pid, int64_t tid)
{
    if (trace->events == EVENTS_THAT_LOAD_WELL)
        warn_of_size();
    fprintf(trace->out, "%s{\"ph\":\"%c\",\"pid\":%" G_GINT64_FORMAT ",\"tid\":%" G_GINT64_FORMAT,
            trace->events++ ? ",\n" : "\n", phase, pid, tid);
}

/* Takes `fields`, and gives them without the braces. */
static char *spell(json_t *fields)
{
    g_autoptr(json_t) owned = fields;
    return json_dumps(owned,
                      JSON_EMBED | JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(4));
}

static void end_event(Trace *trace, json_t *fields)
{
    g_autofree char *text = spell(fields);
    fprintf(trace->out, ",%s}", text);
}

/* `what` is "process" or "thread". */
static void introduce(Trace *trace, const char *what, int64_t pid, int64_t tid,
                      const char *raw_name, int64_t rank)
{
    g_autofree char *name = text_escape(raw_name);
    start_event(trace, 'M', pid, tid);
    end_event(trace, json_pack("{ssss+s{ss}}", "cat", "__metadata", "name", what, "_name", "args",
                               "name", name));
    start_event(trace, 'M', pid, tid);
    end_event(trace, json_pack("{ssss+s{sI}}", "cat", "__metadata", "name", what, "_sort_index",
                               "args", "sort_index", (json_int_t)rank));
}

static void name_process(Trace *trace, uint32_t id)
{
    const StoreProcess *process = &trace->result->processes[id];
    g_autofree char *name = !id ? g_strdup("Whole program")
                            : trace->pids[id] == process->pid
                                ? g_strdup(process->name)
                                : g_strdup_printf("%s (pid %d)", process->name, process->pid);
    const StoreRank *rank = trace->ranks[id];
    g_autofree char *ranked = rank ? g_strdup_printf("Rank %d on %s: %s", rank->rank,
                                                     trace->result->nodes[rank->node_id].name, name)
                                   : NULL;
    introduce(trace, "process", trace->pids[id], 0, ranked ?: name,
              rank ? (int64_t)trace->result->process_count + rank->rank : id);
    trace->process_is_named[id] = true;
}

static char *track_name(const Result *result, Track track, bool has_own_tid)
{
    static const char *const endings[] = {
        [TRACK_STATE] = " state",       [TRACK_WAITS] = " waits", [TRACK_STACKS] = "",
        [TRACK_CALLS] = " timed calls", [TRACK_MPI] = " MPI",     [TRACK_MPI_WAITS] = " MPI waits",
        [TRACK_REGIONS] = " regions"};
    const StoreThread *thread = &result->threads[track.thread_id];
    if (!track.thread_id)
        return g_strdup(track.kind == TRACK_PATH ? "Critical path" : "Notes");
    return has_own_tid
               ? g_strdup(thread->name)
               : g_strdup_printf("%s (tid %d)%s", thread->name, thread->tid, endings[track.kind]);
}

/* A reader that goes by ids, and not by the ranks, then shows all threads' states side by side. */
static int64_t spare_tid(const Result *result, Track track)
{
    return FIRST_SPARE_ID + (int64_t)result->process_count +
           (int64_t)track.kind * result->thread_count + track.thread_id;
}

static void start_timed_event(Trace *trace, char phase, Track track, int64_t time_ns)
{
    const StoreThread *thread = &trace->result->threads[track.thread_id];
    int64_t pid = trace->pids[thread->process_id],
            rank = (int64_t)track.thread_id * TRACK_KINDS + track.kind;
    if (!trace->process_is_named[thread->process_id])
        name_process(trace, thread->process_id);
    if (!trace->tids[rank]) {
        bool has_own_tid = track.kind == TRACK_STACKS && trace->is_last_with_tid[track.thread_id];
        trace->tids[rank] = has_own_tid ? thread->tid : spare_tid(trace->result, track);
        g_autofree char *name = track_name(trace->result, track, has_own_tid);
        introduce(trace, "thread", pid, trace->tids[rank], name, rank);
    }
    start_event(trace, phase, pid, trace->tids[rank]);
    fprintf(trace->out, ",\"ts\":%" G_GINT64_FORMAT ".%03d", time_ns / 1000, (int)(time_ns % 1000));
}

/* An id comes again at exec and when it is reused. The last to have it keeps it. */
static bool claim(GHashTable *claimed, int32_t id)
{
    return id > 0 && id < FIRST_SPARE_ID && g_hash_table_add(claimed, GINT_TO_POINTER(id));
}

Trace *trace_new(const Result *result, FILE *out)
{
    Trace *trace = g_new(Trace, 1);
    *trace = (Trace){
        .result = result,
        .out = out,
        .pids = g_new(int64_t, result->process_count),
        .tids = g_new0(int64_t, (size_t)result->thread_count * TRACK_KINDS),
        .is_last_with_tid = g_new(bool, result->thread_count),
        .process_is_named = g_new0(bool, result->process_count),
        .ranks = ranks_by_process(result),
    };
    g_autoptr(GHashTable) claimed = g_hash_table_new(NULL, NULL);
    for (uint32_t id = result->process_count; id-- > 0;) {
        int32_t pid = result->processes[id].pid;
        trace->pids[id] = claim(claimed, pid) ? pid : FIRST_SPARE_ID + (int64_t)id;
    }
    g_hash_table_remove_all(claimed);
    for (uint32_t id = result->thread_count; id-- > 0;)
        trace->is_last_with_tid[id] = claim(claimed, result->threads[id].tid);
    fputc('[', out);
    return trace;
}

void trace_finish(Trace *trace)
{
    fputs("\n]", trace->out);
    g_free(trace->pids);
    g_free(trace->tids);
    g_free(trace->is_last_with_tid);
    g_free(trace->process_is_named);
    g_free(trace->ranks);
    g_free(trace);
}

void trace_set_text(json_t *object, const char *key, const char *raw)
{
    g_autofree char *text = raw ? text_escape(raw) : NULL;
    if (text)
        json_object_set_new(object, key, json_string(text));
}

json_t *trace_fields(const char *category, const char *raw_name, json_t *arguments)
{
    json_t *fields = json_pack("{ssso*}", "cat", category, "args", arguments);
    trace_set_text(fields, "name", raw_name);
    return fields;
}

char *trace_title(const char *category, const char *text)
{
    return spell(json_pack("{ssso}", "cat", category, "name", json_of_text(text)));
}

void trace_begin(Trace *trace, Track track, int64_t time_ns, const char *title)
{
    start_timed_event(trace, 'B', track, time_ns);
    fprintf(trace->out, ",%s}", title);
}

/* Perfetto needs no title here, but Chrome's DevTools do. */
void trace_end(Trace *trace, Track track, int64_t time_ns, const char *title)
{
    start_timed_event(trace, 'E', track, time_ns);
    fprintf(trace->out, ",%s}", title);
}

void trace_slice(Trace *trace, Track track, int64_t start_ns, int64_t end_ns, json_t *fields)
{
    g_autofree char *title = spell(json_pack("{sOsO}", "cat", json_object_get(fields, "cat"),
                                             "name", json_object_get(fields, "name")));
    g_autofree char *all = spell(fields);
    trace_begin(trace, track, start_ns, all);
    trace_end(trace, track, end_ns, title);
}

/* A slice of no length, since an instant event cannot hold an arrow. */
static void write_arrow_end(Trace *trace, ArrowEnd end, const char *direction)
{
    start_timed_event(trace, 'X', end.track, end.time_ns);
    fprintf(trace->out, ",\"dur\":0,\"bind_id\":%" G_GINT64_FORMAT ",\"%s\":true", trace->arrows,
            direction);
    end_event(trace, end.fields);
}

void trace_arrow(Trace *trace, ArrowEnd from, ArrowEnd to)
{
    trace->arrows++;
    write_arrow_end(trace, from, "flow_out");
    write_arrow_end(trace, to, "flow_in");
}

void trace_count(Trace *trace, int64_t time_ns, json_t *fields)
{
    start_timed_event(trace, 'C', (Track){0, TRACK_NOTES}, time_ns);
    end_event(trace, fields);
}

void trace_overlapping(Trace *trace, Track track, int64_t start_ns, int64_t end_ns, json_t *fields)
{
    g_autofree char *text = spell(fields);
    trace->overlapping++;
    for (int is_end = 0; is_end <= 1; is_end++) {
        start_timed_event(trace, is_end ? 'e' : 'b', track, is_end ? end_ns : start_ns);
        fprintf(trace->out, ",\"id2\":{\"local\":\"0x%" G_GINT64_MODIFIER "x\"},%s}",
                trace->overlapping, text);
    }
}

void trace_instant(Trace *trace, Track track, int64_t time_ns, json_t *fields)
{
    start_timed_event(trace, 'i', track, time_ns);
    fputs(",\"s\":\"t\"", trace->out);
    end_event(trace, fields);
}

void trace_value(Trace *trace, Track track, int64_t time_ns, double value, json_t *fields)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    start_timed_event(trace, 'C', track, time_ns);
    fprintf(trace->out, ",\"args\":{\"value\":%s}", g_ascii_dtostr(number, sizeof number, value));
    end_event(trace, fields);
}

typedef struct {
    Track track;
    int64_t end_ns;
    char *title;
} OpenSlice;

struct TraceNest {
    Trace *trace;
    GArray *open;
};

TraceNest *trace_nest_new(Trace *trace)
{
    TraceNest nest = {trace, g_array_new(false, false, sizeof(OpenSlice))};
    return g_memdup2(&nest, sizeof nest);
}

/* Ends those that are over when the thread's next begins. Returns the innermost that is left. */
static const OpenSlice *end_slices(TraceNest *nest, uint32_t thread_id, int64_t next_ns)
{
    for (; nest->open->len > 0; g_array_set_size(nest->open, nest->open->len - 1)) {
        OpenSlice *slice = &g_array_index(nest->open, OpenSlice, nest->open->len - 1);
        if (thread_id == slice->track.thread_id && next_ns < slice->end_ns)
            return slice;
        trace_end(nest->trace, slice->track, slice->end_ns, slice->title);
        g_free(slice->title);
    }
    return NULL;
}

void trace_nest_add(TraceNest *nest, Track track, int64_t start_ns, int64_t end_ns, char *title)
{
    const OpenSlice *around = end_slices(nest, track.thread_id, start_ns);
    OpenSlice slice = {track, around ? MIN(end_ns, around->end_ns) : end_ns, title};
    trace_begin(nest->trace, track, start_ns, title);
    g_array_append_val(nest->open, slice);
}

void trace_nest_free(TraceNest *nest)
{
    end_slices(nest, 0, INT64_MAX);
    g_array_unref(nest->open);
    g_free(nest);
}
