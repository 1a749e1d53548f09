/* Readers take a function's inclusive cost to be the sum of the calls to it. So only the outermost
 * call of a recursion has a cost, and the stacks' roots are called from a function of their own. */
#include "analysis/calls/graph.h"
#include "analysis/hardware/event.h"
#include "output/export.h"
#include "output/exports/companions.h"
#include "output/exports/labels.h"
#include "output/text.h"

#define ROOT_NAME "[all threads]"
#define UNKNOWN_NAME "???"

/* Function 0 is the root. */
typedef struct {
    ResultFrame place;
    uint32_t callee_id; /* 0 for the place's own cost */
    uint32_t companion; /* whose weight it is */
    Weight weight;
    int64_t calls; /* 0 if they were not counted */
} Cost;

typedef struct {
    const Selection *selection;
    uint32_t companion;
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
    const Companions *companions;
} Writer;

static void enter(Walk *walk, uint32_t stack)
{
    const Selection *selection = walk->selection;
    const Result *result = selection->result;
    ResultLocation location = result->locations[result->stacks[stack].location_id];
    uint32_t caller = result_leaf_frame(result, result->stacks[stack].parent_id);
    for (uint32_t frame = location.first_frame; frame <= location.last_frame; caller = frame++) {
        Cost call = {result->frames[caller], result->frames[frame].function_id, walk->companion,
                     selection->under_stack[stack]};
        if (walk->on_path[call.callee_id]++ == 0)
            g_array_append_val(walk->costs, call);
    }
    Cost own = {result->frames[caller], 0, walk->companion, selection->by_stack[stack]};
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

static int by_key(const void *left, const void *right)
{
    const Cost *a = left, *b = right;
    return by_place_and_callee(a, b) ?: (int)a->companion - (int)b->companion;
}

static void merge_costs(GArray *array)
{
    g_array_sort(array, by_key);
    Cost *costs = (Cost *)array->data;
    unsigned count = 0;
    for (unsigned i = 0; i < array->len; i++) {
        if (count > 0 && by_key(&costs[count - 1], &costs[i]) == 0) {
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

static void add_costs(const Selection *selection, uint32_t companion, GArray *costs)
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
    Walk walk = {selection, companion, costs, on_path};
    for (uint32_t at = first_child[0]; at;) {
        enter(&walk, at);
        uint32_t next = first_child[at];
        for (; !next && at; at = result->stacks[at].parent_id) {
            leave(&walk, at);
            next = sibling[at];
        }
        at = next;
    }
}

static GArray *gather_costs(const Companions *companions)
{
    GArray *costs = g_array_new(false, false, sizeof(Cost));
    for (uint32_t i = 0; i < companions->selections->len; i++)
        add_costs(companion_at(companions, i), i, costs);
    add_counts(companion_at(companions, 0), costs);
    merge_costs(costs);
    return costs;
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

/* What the first measure's samples count, which has the second column; NULL if nothing. */
static const char *counted_by(const Writer *writer)
{
    return measure_facts(companion_at(writer->companions, 0)->measure)->counted;
}

static void write_weight(const Writer *writer, uint32_t companion, Weight weight)
{
    fprintf(writer->out, " %" G_GINT64_FORMAT, weight.amount);
    if (companion == 0 && counted_by(writer))
        fprintf(writer->out, " %" G_GINT64_FORMAT, weight.samples);
}

static void write_totals(const Writer *writer, const char *key)
{
    fprintf(writer->out, "\n%s:", key);
    for (uint32_t i = 0; i < writer->companions->selections->len; i++)
        write_weight(writer, i, companion_at(writer->companions, i)->kept);
    fputc('\n', writer->out);
}

/* The costs up to `end` are those of one place and callee. */
static void write_cost(Writer *writer, const Cost *cost, const Cost *end)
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
    for (uint32_t i = 0; i < writer->companions->selections->len; i++)
        write_weight(writer, i,
                     cost < end && cost->companion == i ? (cost++)->weight : (Weight){0});
    fputc('\n', writer->out);
}

static void write_events(const Writer *writer)
{
    g_autoptr(GString) list = g_string_new("events:");
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = 0; i < writer->companions->selections->len; i++) {
        const MeasureFacts *measure = measure_facts(companion_at(writer->companions, i)->measure);
        const char *suffix = unit_suffix(measure->unit);
        const char *stem = event_identifier(measure->name, taken);
        g_autofree char *noun = text_escape(measure->noun);
        fprintf(writer->out, "event: %s%s : %s (%s)\n", stem, suffix, noun, suffix + 1);
        g_string_append_printf(list, " %s%s", stem, suffix);
        if (i == 0 && counted_by(writer))
            g_string_append_printf(list, " %s", counted_by(writer));
    }
    fputs(list->str, writer->out);
}

static void write_head(const Writer *writer, const Selection *selection, const GPtrArray *caveats)
{
    FILE *out = writer->out;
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
    fputs("positions: line\n", out);
    write_events(writer);
    write_totals(writer, "summary");
}

static bool write_callgrind(const Selection *selection, FILE *out, GError **error)
{
    const Result *result = selection->result;
    g_autoptr(GPtrArray) caveats = labels_of_counted_caveats(selection, error);
    g_autoptr(Companions) companions = caveats ? companions_new(selection, caveats, error) : NULL;
    if (!companions)
        return false;
    g_autoptr(GArray) costs = gather_costs(companions);
    g_autoptr(GPtrArray) labels = labels_of_functions_in(companions->selections);
    g_autofree bool *modules = g_new0(bool, result->module_count);
    g_autofree bool *files = g_new0(bool, result->file_count);
    g_autofree bool *functions = g_new0(bool, result->function_count);
    g_autofree uint32_t *home_files = find_home_files(result);
    Writer writer = {result, out,       labels,     modules,
                     files,  functions, home_files, .companions = companions};

    write_head(&writer, selection, caveats);
    start_function(&writer, 0);
    uint32_t function_id = 0;
    for (unsigned i = 0; i < costs->len && !ferror(out);) {
        const Cost *cost = &g_array_index(costs, Cost, i);
        while (i < costs->len && by_place_and_callee(cost, &g_array_index(costs, Cost, i)) == 0)
            i++;
        if (cost->place.function_id != function_id)
            start_function(&writer, function_id = cost->place.function_id);
        write_cost(&writer, cost, &g_array_index(costs, Cost, i));
    }
    write_totals(&writer, "totals");
    return true;
}

const ExportFormat export_callgrind = {
    .name = "callgrind",
    .purpose = "time by line and call, for KCachegrind and callgrind_annotate",
    .write = write_callgrind,
};
