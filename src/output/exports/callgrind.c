/* Readers take a function's inclusive cost to be the sum of the calls to it. So only the outermost
 * call of a recursion has a cost, and the stacks' roots are called from a function of their own. */
#include "analysis/calls/graph.h"
#include "output/export.h"
#include "output/exports/labels.h"
#include "output/text.h"

#define ROOT_NAME "[all threads]"
#define UNKNOWN_NAME "???"

/* Function 0 is the root. */
typedef struct {
    ResultFrame place;
    uint32_t callee_id; /* 0 for the place's own cost */
    Weight weight;
    int64_t calls; /* 0 if they were not counted */
} Cost;

typedef struct {
    const Selection *selection;
    GArray *costs;
    uint32_t *on_path; /* by function: its frames between the root and here */
} Walk;

typedef struct {
    const Result *result;
    FILE *out;
    GPtrArray *labels;
    bool *named_modules, *named_files, *named_functions; /* each is spelled out once */
    uint32_t *home_files;                                /* by function */
    uint32_t file_id;                                    /* of the last cost */
    const MeasureFacts *measure;
} Writer;

static void enter(Walk *walk, uint32_t stack)
{
    const Selection *selection = walk->selection;
    const Result *result = selection->result;
    ResultLocation location = result->locations[result->stacks[stack].location_id];
    uint32_t caller = result_leaf_frame(result, result->stacks[stack].parent_id);
    for (uint32_t frame = location.first_frame; frame <= location.last_frame; caller = frame++) {
        Cost call = {result->frames[caller], result->frames[frame].function_id,
                     selection->under_stack[stack]};
        if (walk->on_path[call.callee_id]++ == 0)
            g_array_append_val(walk->costs, call);
    }
    Cost own = {result->frames[caller], 0, selection->by_stack[stack]};
    if (!weight_is_zero(own.weight))
        g_array_append_val(walk->costs, own);
}

static void leave(Walk *walk, uint32_t stack)
{
    const Result *result = walk->selection->result;
    ResultLocation location = result->locations[result->stacks[stack].location_id];
    for (uint32_t frame = location.first_frame; frame <= location.last_frame; frame++)
        walk->on_path[result->frames[frame].function_id]--;
}

static int by_place_and_callee(const void *left, const void *right)
{
    const Cost *a = left, *b = right;
    const uint32_t keys[][2] = {
        {a->place.function_id, b->place.function_id},
        {a->place.file_id, b->place.file_id},
        {a->place.line, b->place.line},
        {a->callee_id, b->callee_id},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

static void merge_costs(GArray *array)
{
    g_array_sort(array, by_place_and_callee);
    Cost *costs = (Cost *)array->data;
    unsigned count = 0;
    for (unsigned i = 0; i < array->len; i++) {
        if (count > 0 && by_place_and_callee(&costs[count - 1], &costs[i]) == 0) {
            weight_add(&costs[count - 1].weight, costs[i].weight);
            costs[count - 1].calls += costs[i].calls;
        } else {
            costs[count++] = costs[i];
        }
    }
    g_array_set_size(array, count);
}

static void add_counts(const Selection *selection, GArray *costs)
{
    const Result *result = selection->result;
    g_autofree bool *counted = counted_processes(selection);
    for (uint32_t i = 1; i < result->call_count; i++) {
        const StoreCall *call = &result->calls[i];
        Cost cost = {result->frames[result->locations[call->caller_id].last_frame],
                     result_callee(result, call->callee_id), .calls = call->calls};
        if (counted[call->process_id] && call->calls > 0)
            g_array_append_val(costs, cost);
    }
}

static GArray *gather_costs(const Selection *selection)
{
    const Result *result = selection->result;
    g_autofree uint32_t *first_child = g_new0(uint32_t, result->stack_count);
    g_autofree uint32_t *sibling = g_new0(uint32_t, result->stack_count);
    for (uint32_t id = result->stack_count - 1; id > 0; id--) {
        if (!weight_is_zero(selection->under_stack[id])) {
            sibling[id] = first_child[result->stacks[id].parent_id];
            first_child[result->stacks[id].parent_id] = id;
        }
    }
    g_autofree uint32_t *on_path = g_new0(uint32_t, result->function_count);
    Walk walk = {selection, g_array_new(false, false, sizeof(Cost)), on_path};
    for (uint32_t at = first_child[0]; at;) {
        enter(&walk, at);
        uint32_t next = first_child[at];
        for (; !next && at; at = result->stacks[at].parent_id) {
            leave(&walk, at);
            next = sibling[at];
        }
        at = next;
    }
    add_counts(selection, walk.costs);
    merge_costs(walk.costs);
    return walk.costs;
}

/* A function is known by its file and name. One without a file takes that of its code. */
static uint32_t *find_home_files(const Result *result)
{
    uint32_t *homes = g_new0(uint32_t, result->function_count);
    for (uint32_t id = 1; id < result->function_count; id++)
        homes[id] = result->functions[id].file_id;
    for (uint32_t frame = 1; frame < result->frame_count; frame++)
        if (!homes[result->frames[frame].function_id])
            homes[result->frames[frame].function_id] = result->frames[frame].file_id;
    return homes;
}

/* Always with its number, so that a name such as "(12) x" is not taken for one. */
static void write_name(FILE *out, const char *key, uint32_t id, bool *named, const char *raw)
{
    fprintf(out, "%s=(%u)", key, id + 1);
    if (!named[id]) {
        g_autofree char *name = g_strstrip(text_escape(raw ? raw : ""));
        fprintf(out, " %s", *name ? name : UNKNOWN_NAME);
    }
    named[id] = true;
    fputc('\n', out);
}

static void write_file(Writer *writer, const char *key, uint32_t id)
{
    write_name(writer->out, key, id, writer->named_files, writer->result->files[id].path);
}

static void write_module_of(Writer *writer, const char *key, uint32_t function_id)
{
    const StoreModule *module = result_module_of(writer->result, function_id);
    write_name(writer->out, key, writer->result->functions[function_id].module_id,
               writer->named_modules, module->path ? module->path : module->name);
}

static void write_function(Writer *writer, const char *key, uint32_t id)
{
    write_name(writer->out, key, id, writer->named_functions,
               id ? writer->labels->pdata[id] : ROOT_NAME);
}

static void start_function(Writer *writer, uint32_t id)
{
    fputc('\n', writer->out);
    write_module_of(writer, "ob", id);
    write_file(writer, "fl", writer->file_id = writer->home_files[id]);
    write_function(writer, "fn", id);
}

/* A count that is not known is 1, since a reader takes 0 to mean the caller's own cost. */
static void write_call(Writer *writer, uint32_t caller_id, uint32_t callee_id, int64_t calls)
{
    const ResultFunction *functions = writer->result->functions;
    if (functions[callee_id].module_id != functions[caller_id].module_id)
        write_module_of(writer, "cob", callee_id);
    if (writer->home_files[callee_id] != writer->file_id)
        write_file(writer, "cfi", writer->home_files[callee_id]);
    write_function(writer, "cfn", callee_id);
    fprintf(writer->out, "calls=%" G_GINT64_FORMAT " %u\n", MAX(calls, 1),
            functions[callee_id].line);
}

static void write_weight(const Writer *writer, Weight weight)
{
    fprintf(writer->out, " %" G_GINT64_FORMAT, weight.amount);
    if (writer->measure->counted)
        fprintf(writer->out, " %" G_GINT64_FORMAT, weight.samples);
    fputc('\n', writer->out);
}

static void write_cost(Writer *writer, const Cost *cost)
{
    uint32_t home_id = writer->home_files[cost->place.function_id];
    uint32_t file_id = cost->place.file_id ? cost->place.file_id : home_id;
    if (file_id != writer->file_id)
        write_file(writer, file_id == home_id ? "fe" : "fi", writer->file_id = file_id);
    uint32_t line = cost->place.file_id ? cost->place.line : 0;
    if (cost->callee_id) {
        /* callgrind_annotate shows only the source around lines that have a cost of their own. */
        if (line)
            fprintf(writer->out, "%u 0\n", line);
        write_call(writer, cost->place.function_id, cost->callee_id, cost->calls);
    }
    fprintf(writer->out, "%u", line);
    write_weight(writer, cost->weight);
}

static void write_head(const Writer *writer, const Selection *selection, const GPtrArray *caveats)
{
    const MeasureFacts *measure = writer->measure;
    const char *suffix = unit_suffix(measure->unit);
    FILE *out = writer->out;
    g_autofree char *event = g_strdelimit(g_strconcat(measure->name, suffix, NULL), "-", '_');
    g_autofree char *command = label_of_command(selection->result);
    fprintf(out, "# callgrind format\nversion: 1\ncreator: dwell " DWELL_VERSION "\ncmd: %s\n",
            command);
    fputs(
        selection->result->call_count > 1
            ? "desc: Note: Counts are of whole processes. Inlined or uncounted calls show as one.\n"
            : "desc: Note: Calls were not counted. Each call site shows as one call.\n",
        out);
    for (unsigned i = 0; i < caveats->len; i++)
        fprintf(out, "desc: Note: %s\n", (const char *)caveats->pdata[i]);
    fprintf(out, "positions: line\nevent: %s : %s (%s)\nevents: %s%s%s\nsummary:", event,
            measure->noun, suffix + 1, event, measure->counted ? " " : "",
            measure->counted ? measure->counted : "");
    write_weight(writer, selection->kept);
}

static bool write_callgrind(const Selection *selection, FILE *out, GError **error)
{
    const Result *result = selection->result;
    g_autoptr(GPtrArray) caveats = labels_of_counted_caveats(selection, error);
    if (!caveats)
        return false;
    g_autoptr(GArray) costs = gather_costs(selection);
    g_autoptr(GPtrArray) labels = labels_of_functions(selection);
    g_autofree bool *modules = g_new0(bool, result->module_count);
    g_autofree bool *files = g_new0(bool, result->file_count);
    g_autofree bool *functions = g_new0(bool, result->function_count);
    g_autofree uint32_t *home_files = find_home_files(result);
    Writer writer = {result, out,       labels,     modules,
                     files,  functions, home_files, .measure = measure_facts(selection->measure)};

    write_head(&writer, selection, caveats);
    start_function(&writer, 0);
    uint32_t function_id = 0;
    for (unsigned i = 0; i < costs->len && !ferror(out); i++) {
        const Cost *cost = &g_array_index(costs, Cost, i);
        if (cost->place.function_id != function_id)
            start_function(&writer, function_id = cost->place.function_id);
        write_cost(&writer, cost);
    }
    fputs("\ntotals:", out);
    write_weight(&writer, selection->kept);
    return true;
}

const ExportFormat export_callgrind = {
    .name = "callgrind",
    .purpose = "time by line and call, for KCachegrind and callgrind_annotate",
    .write = write_callgrind,
};
