/* A sampled profile for each thread, in time order. A frame is a function. */
#include "output/export.h"
#include "output/exports/labels.h"
#include "output/exports/timed.h"
#include "output/json.h"

typedef struct {
    int64_t end_ns;
    int64_t ns;
    uint32_t stack_id;
} Step;

typedef struct {
    const Selection *selection;
    FILE *out;
    GPtrArray *steps;    /* by thread */
    GPtrArray *numerals; /* by function: its frame's index, backwards */
    GString *scratch;
} Writer;

static void add_step(const Timed *timed, void *steps)
{
    Step step = {timed->end_ns, timed->weight.amount, timed->stack_id};
    if (step.ns > 0)
        by_thread_add(steps, timed->thread_id, &step, sizeof step);
}

static json_t *frame_value(const Result *result, uint32_t function_id, const char *label)
{
    const ResultFunction *function = &result->functions[function_id];
    json_t *frame = json_pack("{ss}", "name", label);
    if (function->file_id)
        json_object_set_new(frame, "file", json_of_text(result->files[function->file_id].path));
    if (function->file_id && function->line)
        json_object_set_new(frame, "line", json_integer(function->line));
    return frame;
}

static void write_frames(Writer *writer)
{
    g_autoptr(GPtrArray) labels = labels_of_functions(writer->selection);
    unsigned count = 0;
    for (uint32_t id = 0; id < labels->len; id++) {
        const char *label = labels->pdata[id];
        g_ptr_array_add(writer->numerals,
                        label ? g_strreverse(g_strdup_printf("%u", count)) : NULL);
        if (!label)
            continue;
        fputs(count++ ? ",\n" : "\n", writer->out);
        json_write(frame_value(writer->selection->result, id, label), writer->out);
    }
}

/* Stacks link from leaf to root, so the text is made backwards. */
static void write_stack(Writer *writer, uint32_t stack_id)
{
    const Result *result = writer->selection->result;
    GString *text = g_string_assign(writer->scratch, "]");
    for (; stack_id; stack_id = result->stacks[stack_id].parent_id) {
        ResultLocation location = result->locations[result->stacks[stack_id].location_id];
        for (uint32_t frame = location.last_frame; frame >= location.first_frame; frame--) {
            const char *numeral = writer->numerals->pdata[result->frames[frame].function_id];
            g_string_append_c(g_string_append(text, numeral), ',');
        }
    }
    text->str[text->len - 1] = '[';
    fputs(g_strreverse(text->str), writer->out);
}

/* Returns their total. */
static int64_t merge_repeats(GArray *array)
{
    Step *steps = (Step *)array->data;
    unsigned count = 0;
    int64_t total_ns = 0;
    for (unsigned i = 0; i < array->len; i++) {
        total_ns += steps[i].ns;
        if (count > 0 && steps[count - 1].stack_id == steps[i].stack_id)
            steps[count - 1].ns += steps[i].ns;
        else
            steps[count++] = steps[i];
    }
    g_array_set_size(array, count);
    return total_ns;
}

static void write_profile(Writer *writer, const char *subject, GArray *steps)
{
    static const char *const units[] = {
        [UNIT_TIME] = "nanoseconds", [UNIT_BYTES] = "bytes", [UNIT_COUNT] = "none"};
    const MeasureFacts *measure = measure_facts(writer->selection->measure);
    FILE *out = writer->out;
    sort_by_time(steps);
    int64_t total_ns = merge_repeats(steps);
    g_autofree char *name = g_strdup_printf("%s, %s", subject, measure->noun);
    fputs("\n{\"type\": \"sampled\", \"name\": ", out);
    json_write(json_of_text(name), out);
    fprintf(out,
            ", \"unit\": \"%s\", \"startValue\": 0, \"endValue\": %" G_GINT64_FORMAT
            ",\n\"samples\": [",
            units[measure->unit], total_ns);
    for (unsigned i = 0; i < steps->len && !ferror(out); i++) {
        fputs(i ? "," : "", out);
        write_stack(writer, g_array_index(steps, Step, i).stack_id);
    }
    fputs("],\n\"weights\": [", out);
    for (unsigned i = 0; i < steps->len; i++)
        fprintf(out, "%s%" G_GINT64_FORMAT, i ? "," : "", g_array_index(steps, Step, i).ns);
    fputs("]}", out);
}

/* Time that no thread measured comes last, however much it is. */
static int heaviest_first(const void *left, const void *right, void *by_thread)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int64_t a_ns = a ? ((Weight *)by_thread)[a].amount : -1;
    int64_t b_ns = b ? ((Weight *)by_thread)[b].amount : -1;
    return (a_ns < b_ns) - (a_ns > b_ns);
}

static void write_profiles(Writer *writer)
{
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t id = 0; id < writer->steps->len; id++)
        if (writer->steps->pdata[id])
            g_array_append_val(threads, id);
    g_array_sort_with_data(threads, heaviest_first, writer->selection->by_thread);
    for (unsigned i = 0; i < threads->len; i++) {
        uint32_t id = g_array_index(threads, uint32_t, i);
        g_autofree char *name = measure_is_heap(writer->selection->measure)
                                    ? g_strdup("All threads")
                                    : label_of_thread(writer->selection->result, id);
        fputs(i ? "," : "", writer->out);
        write_profile(writer, name, writer->steps->pdata[id]);
    }
    /* Speedscope takes a file without profiles for a broken one. */
    g_autoptr(GArray) nothing = g_array_new(false, false, sizeof(Step));
    if (threads->len == 0)
        write_profile(writer, "Nothing recorded", nothing);
}

static bool write_speedscope(const Selection *selection, FILE *out, GError **error)
{
    g_autoptr(GPtrArray) steps = by_thread_new(selection->result);
    g_autoptr(GPtrArray) caveats = labels_of_caveats(selection, error);
    if (!caveats || !timed_visit(selection, add_step, steps, error))
        return false;
    g_autoptr(GPtrArray) numerals = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) scratch = g_string_new(NULL);
    g_autofree char *command = label_of_command(selection->result);
    Writer writer = {selection, out, steps, numerals, scratch};

    fputs("{\"$schema\": \"https://www.speedscope.app/file-format-schema.json\",\n"
          "\"exporter\": \"dwell@" DWELL_VERSION "\", \"activeProfileIndex\": 0, \"name\": ",
          out);
    json_write(json_of_text(command), out);
    fputs(",\n\"warnings\": ", out);
    json_write(json_of_messages(caveats), out);
    fputs(",\n\"shared\": {\"frames\": [", out);
    write_frames(&writer);
    fputs("]},\n\"profiles\": [", out);
    write_profiles(&writer);
    fputs("]}\n", out);
    return true;
}

const ExportFormat export_speedscope = {
    .name = "speedscope",
    .purpose = "each thread's stacks in time order, for speedscope",
    .write = write_speedscope,
};
