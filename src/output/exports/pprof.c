/* A pprof sample is all of a thread's time in one stack, or all that a process allocated in one.
 * Locations and mappings keep their ids. */
#include "analysis/heap/sites.h"
#include "analysis/timeless.h"
#include "output/export.h"
#include "output/exports/companions.h"
#include "output/exports/labels.h"
#include "output/exports/pprof_stream.h"
#include "output/exports/timed.h"
#include "store/mpi_reader.h"

#define NS_PER_SECOND 1000000000

typedef struct {
    const Selection *selection;
    const Companions *companions;
    unsigned companion; /* the one being written */
    PprofStream *stream;
    GPtrArray *labels;        /* by function */
    GHashTable *function_ids; /* function and file, as one int64_t -> pprof's id */
    bool *has_location;
    bool *has_mapping;
    GArray *locations; /* scratch */
} Writer;

static unsigned hash_timed(const void *key)
{
    const Timed *timed = key;
    return timed->stack_id * 0x9e3779b1U + timed->thread_id;
}

static gboolean belong_together(const void *left, const void *right)
{
    const Timed *a = left, *b = right;
    return a->stack_id == b->stack_id && a->thread_id == b->thread_id && a->reason == b->reason;
}

static void add_to_sums(const Timed *timed, void *sums)
{
    Timed *sum = g_hash_table_lookup(sums, timed);
    if (sum)
        weight_add(&sum->weight, timed->weight);
    else
        g_hash_table_add(sums, g_memdup2(timed, sizeof *timed));
}

static int64_t text_of(const Writer *writer, const char *raw)
{
    return pprof_stream_text(writer->stream, raw);
}

/* The flags say that nothing is left to look up, so pprof does not try. A mapping that spans
 * everything tells it that addresses are those of the file. */
static uint64_t mapping_of(Writer *writer, uint32_t module_id)
{
    if (writer->has_mapping[module_id])
        return module_id;
    writer->has_mapping[module_id] = true;
    const StoreModule *module = &writer->selection->result->modules[module_id];
    Pprof__Mapping *mapping =
        &PPROF(Mapping, mapping, .id = module_id, .address_limit = UINT64_MAX,
               .path_text = text_of(writer, module->path ? module->path : module->name),
               .build_id_text = text_of(writer, module->build_id), .has_functions = true,
               .has_files = true, .has_lines = true, .has_inlining = true);
    pprof_stream_add(writer->stream, PPROF_PART(.n_mappings = 1, .mappings = &mapping));
    return module_id;
}

/* A line has no file of its own, so a function is repeated for each file that it has code in.
 * It gets no system name: pprof would take that for a reason to shorten the name. */
static uint64_t function_of(Writer *writer, ResultFrame frame)
{
    const Result *result = writer->selection->result;
    const ResultFunction *own = &result->functions[frame.function_id];
    uint32_t file_id = frame.file_id ? frame.file_id : own->file_id;
    int64_t key = (int64_t)file_id << 32 | frame.function_id;
    unsigned id = GPOINTER_TO_UINT(g_hash_table_lookup(writer->function_ids, &key));
    if (id)
        return id;
    id = g_hash_table_size(writer->function_ids) + 1;
    g_hash_table_insert(writer->function_ids, g_memdup2(&key, sizeof key), GUINT_TO_POINTER(id));
    Pprof__Function *function =
        &PPROF(Function, function, .id = id,
               .name_text = text_of(writer, writer->labels->pdata[frame.function_id] ?: own->name),
               .file_text = text_of(writer, result->files[file_id].path),
               .first_line = file_id == own->file_id ? own->line : 0);
    pprof_stream_add(writer->stream, PPROF_PART(.n_functions = 1, .functions = &function));
    return id;
}

static uint64_t location_of(Writer *writer, uint32_t id)
{
    if (writer->has_location[id])
        return id;
    writer->has_location[id] = true;
    const Result *result = writer->selection->result;
    ResultLocation own = result->locations[id];
    size_t count = own.last_frame - own.first_frame + 1;
    g_autofree Pprof__Line *lines = g_new(Pprof__Line, count);
    g_autofree Pprof__Line **pointers = g_new(Pprof__Line *, count);
    for (size_t i = 0; i < count; i++) {
        ResultFrame frame = result->frames[own.last_frame - i];
        lines[i] =
            PPROF(Line, line, .function_id = function_of(writer, frame), .number = frame.line);
        pointers[i] = &lines[i];
    }
    uint32_t module_id = result->functions[result->frames[own.first_frame].function_id].module_id;
    Pprof__Location *location =
        &PPROF(Location, location, .id = id, .mapping_id = mapping_of(writer, module_id),
               .address = own.address, .n_lines = count, .lines = pointers);
    pprof_stream_add(writer->stream, PPROF_PART(.n_locations = 1, .locations = &location));
    return id;
}

enum {
    MOST_LABELS = 7,
};

/* What a sample is labelled with. An id of 0 and a NULL give no label. */
typedef struct {
    uint32_t stack_id, thread_id, process_id;
    const char *key, *value;
} Origin;

/* Numbers go as text too, since pprof would scale and round them. Returns the count. */
static size_t label_origin(const Writer *writer, Origin origin, Pprof__Label *labels)
{
    const Result *result = writer->selection->result;
    const StoreThread *thread = &result->threads[origin.thread_id];
    const StoreProcess *process = &result->processes[origin.process_id];
    const StoreRank *rank = result_rank_of(result, origin.process_id);
    char tid[16], pid[16], rank_number[16];
    g_snprintf(rank_number, sizeof rank_number, "%d", rank ? rank->rank : 0);
    g_snprintf(tid, sizeof tid, "%d", thread->tid);
    g_snprintf(pid, sizeof pid, "%d", process->pid);
    const char *const pairs[MOST_LABELS][2] = {
        {origin.key, origin.value},
        {"thread", thread->name},
        {"tid", origin.thread_id && thread->tid >= 0 ? tid : NULL},
        {"process", process->name},
        {"pid", origin.process_id && process->pid >= 0 ? pid : NULL},
        {"rank", rank ? rank_number : NULL},
        {"node", rank ? result->nodes[rank->node_id].name : NULL},
    };
    size_t count = 0;
    for (size_t i = 0; i < MOST_LABELS; i++)
        if (pairs[i][1] && *pairs[i][1])
            labels[count++] = PPROF(Label, label, .key_text = text_of(writer, pairs[i][0]),
                                    .value_text = text_of(writer, pairs[i][1]));
    return count;
}

static void write_sample(Writer *writer, Origin origin, int64_t *values, size_t value_count)
{
    GArray *locations = writer->locations;
    const ResultStack *stacks = writer->selection->result->stacks;
    g_array_set_size(locations, 0);
    for (uint32_t id = origin.stack_id; id; id = stacks[id].parent_id) {
        uint64_t location = location_of(writer, stacks[id].location_id);
        g_array_append_val(locations, location);
    }
    Pprof__Label labels[MOST_LABELS], *pointers[MOST_LABELS];
    size_t label_count = label_origin(writer, origin, labels);
    for (size_t i = 0; i < label_count; i++)
        pointers[i] = &labels[i];
    Pprof__Sample *sample =
        &PPROF(Sample, sample, .n_location_ids = locations->len,
               .location_ids = (uint64_t *)locations->data, .n_values = value_count,
               .values = values, .n_labels = label_count, .labels = pointers);
    pprof_stream_add(writer->stream, PPROF_PART(.n_samples = 1, .samples = &sample));
}

static void write_sum(G_GNUC_UNUSED void *key, void *value, void *context)
{
    Writer *writer = context;
    const Timed *sum = value;
    uint32_t process_id = writer->selection->result->threads[sum->thread_id].process_id;
    size_t count = 1 + writer->companions->selections->len;
    g_autofree int64_t *values = g_new0(int64_t, count);
    bool is_counted = writer->companion == 0 && selection_counts_samples(writer->selection);
    values[0] = is_counted ? sum->weight.samples : 0;
    values[1 + writer->companion] = sum->weight.amount;
    write_sample(writer, (Origin){sum->stack_id, sum->thread_id, process_id, "reason", sum->reason},
                 values, count);
}

/* A stack has a sample for each measure, which readers add up. */
static bool write_sums(Writer *writer, GError **error)
{
    for (; writer->companion < writer->companions->selections->len; writer->companion++) {
        g_autoptr(GHashTable) sums =
            g_hash_table_new_full(hash_timed, belong_together, g_free, NULL);
        if (!timed_visit(companion_at(writer->companions, writer->companion), add_to_sums, sums,
                         error))
            return false;
        g_hash_table_foreach(sums, write_sum, writer);
    }
    return true;
}

typedef struct {
    const char *name, *unit;
    Measure measure; /* that makes it the default */
} Quantity;

/* The first four are those of Go's heap profiles. What is in use is so at the process's end. */
static const Quantity heap_quantities[] = {
    {"alloc_objects", "count", MEASURE_ALLOCATIONS},
    {"alloc_space", "bytes", MEASURE_ALLOCATED},
    {"inuse_objects", "count", MEASURES},
    {"inuse_space", "bytes", MEASURES},
    {"peak_space", "bytes", MEASURE_PEAK},
    {"leaked_space", "bytes", MEASURE_LEAKED},
    {"short_lived_objects", "count", MEASURE_SHORT_LIVED},
};

static void write_site(const StoreHeapSite *site, const HeapSum *sum, void *writer)
{
    int64_t values[G_N_ELEMENTS(heap_quantities)] = {sum->allocations,
                                                     sum->allocated_bytes,
                                                     sum->leaked_blocks + sum->held_blocks,
                                                     sum->leaked_bytes + sum->held_bytes,
                                                     sum->peak_bytes,
                                                     sum->leaked_bytes,
                                                     sum->short_lived};
    Origin origin = {site->stack_id, 0, site->process_id, "kind", heap_kind_name(site->kind)};
    write_sample(writer, origin, values, G_N_ELEMENTS(values));
}

static void write_quantities(Writer *writer, const Quantity *quantities, size_t count,
                             int64_t period)
{
    for (size_t i = 0; i < count; i++) {
        Pprof__Quantity *quantity =
            &PPROF(Quantity, quantity, .name_text = text_of(writer, quantities[i].name),
                   .unit_text = text_of(writer, quantities[i].unit));
        Pprof__Profile *part = PPROF_PART(.n_quantities = 1, .quantities = &quantity);
        if (quantities[i].measure == writer->selection->measure)
            part->default_quantity_text = quantity->name_text;
        /* Both kinds of profile are sampled by their second quantity. */
        if (i == 1) {
            part->period_quantity = quantity;
            part->period = period;
        }
        pprof_stream_add(writer->stream, part);
    }
}

static int64_t start_unix_ns(const Selection *selection)
{
    const char *text = selection->result->run.started_at;
    g_autoptr(GDateTime) start = text ? g_date_time_new_from_iso8601(text, NULL) : NULL;
    int64_t ns = 0;
    if (!start || __builtin_mul_overflow(g_date_time_to_unix(start), NS_PER_SECOND, &ns) ||
        __builtin_add_overflow(ns, selection->from_ns, &ns))
        return 0;
    return ns;
}

static void write_head(Writer *writer)
{
    const Selection *selection = writer->selection;
    const StoreRun *run = &selection->result->run;
    Measure measure = selection->measure;
    size_t count = 1 + writer->companions->selections->len;
    g_autofree Quantity *quantities = g_new(Quantity, count);
    quantities[0] = (Quantity){measure_facts(measure)->counted, "count", MEASURES};
    for (unsigned i = 1; i < count; i++) {
        Measure own = companion_at(writer->companions, i - 1)->measure;
        quantities[i] =
            (Quantity){measure_name(own), measure_is_time(own) ? "nanoseconds" : "count", own};
    }
    bool is_sampled = measure == MEASURE_CPU && run->frequency > 0;
    if (measure_is_heap(measure))
        write_quantities(writer, heap_quantities, G_N_ELEMENTS(heap_quantities),
                         MAX(run->heap_sample_bytes, 1));
    else
        write_quantities(writer, quantities, count,
                         is_sampled ? NS_PER_SECOND / run->frequency : 0);
    int64_t end_ns = MIN(run->elapsed_ns, selection->to_ns);
    pprof_stream_add(
        writer->stream,
        PPROF_PART(.start_unix_ns = start_unix_ns(selection),
                   .duration_ns = end_ns > selection->from_ns ? end_ns - selection->from_ns : 0));

    /* pprof names the profile after the first mapping. */
    for (uint32_t id = 1; id < selection->result->module_count; id++)
        if (g_strcmp0(selection->result->modules[id].name, run->program) == 0)
            mapping_of(writer, id);
}

static void write_comment(Writer *writer, const char *head, const char *text)
{
    g_autofree char *line = g_strconcat(head, text, NULL);
    int64_t comment = text_of(writer, line);
    pprof_stream_add(writer->stream, PPROF_PART(.n_comment_texts = 1, .comment_texts = &comment));
}

static bool write_pprof(const Selection *selection, FILE *out, GError **error)
{
    g_autoptr(GPtrArray) caveats = labels_of_caveats(selection, error);
    g_autoptr(Companions) companions = caveats ? companions_new(selection, caveats, error) : NULL;
    bool is_heap = measure_is_heap(selection->measure);
    g_autoptr(Selection) all = NULL; /* a heap profile has every measure, and so more stacks */
    if (!companions ||
        (is_heap && !(all = selection_reweigh(selection, MEASURE_ALLOCATIONS, error))))
        return false;
    g_autoptr(GPtrArray) labels =
        all ? labels_of_functions(all) : labels_of_functions_in(companions->selections);
    g_autoptr(GArray) locations = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GHashTable) function_ids =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_autofree bool *has_location = g_new0(bool, selection->result->location_count);
    g_autofree bool *has_mapping = g_new0(bool, selection->result->module_count);
    Writer writer = {
        selection,    companions,  0,        pprof_stream_new(out), labels, function_ids,
        has_location, has_mapping, locations};

    write_head(&writer);
    g_autofree char *command = label_of_command(selection->result);
    write_comment(&writer, "Command: ", command);
    for (unsigned i = 0; i < caveats->len; i++)
        write_comment(&writer, "Note: ", caveats->pdata[i]);
    if (is_heap)
        heap_visit_sites(selection, true, write_site, &writer);
    bool is_whole = is_heap || write_sums(&writer, error);
    pprof_stream_finish(writer.stream);
    return is_whole;
}

const ExportFormat export_pprof = {
    .name = "pprof",
    .purpose = "stacks with lines and thread labels, for go tool pprof",
    .unfit_for_terminal = true,
    .write = write_pprof,
};
