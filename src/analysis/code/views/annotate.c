#include "analysis/code/annotation.h"
#include "analysis/code/wording.h"
#include "analysis/hardware/event.h"
#include "analysis/view.h"

#define MOST_CALLERS 32

static const Column columns[] = {
    {"function", COLUMN_FUNCTION}, {"host", COLUMN_FUNCTION},    {"module", COLUMN_TEXT},
    {"address", COLUMN_TEXT},      {"instruction", COLUMN_TEXT}, {"file", COLUMN_PATH},
    {"line", COLUMN_LINE},         {"source", COLUMN_TEXT},      {"inlined_at", COLUMN_TEXT},
    {"self_ns", COLUMN_TIME},      {"self_share", COLUMN_SHARE}, {"sampled_ns", COLUMN_TIME},
    {"total_ns", COLUMN_TIME},     {"samples", COLUMN_COUNT},    {"class", COLUMN_TEXT},
    {"width", COLUMN_TEXT},        {"access", COLUMN_TEXT},      {"loop", COLUMN_TEXT},
    {"loop_depth", COLUMN_COUNT},  {"target", COLUMN_TEXT},      {0},
};
#define FIXED_COLUMNS (G_N_ELEMENTS(columns) - 1)

static void add_event_columns(const Annotation *annotation, Table *table)
{
    g_autoptr(GArray) all = g_array_new(true, true, sizeof(Column));
    g_array_append_vals(all, columns, FIXED_COLUMNS);
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < FIXED_COLUMNS; i++)
        g_hash_table_add(taken, g_strdup(columns[i].name));
    for (unsigned i = 0; i < annotation->events->len; i++) {
        Measure measure = g_array_index(annotation->events, AnnotatedEvent, i).selection->measure;
        Column column = {event_identifier(measure_name(measure), taken), COLUMN_EVENTS};
        g_array_append_val(all, column);
    }
    table_set_columns(table, (const Column *)all->data);
}

/* "step (solver.c:41) < main (main.c:9)"; NULL for code that is not inlined. */
static char *describe_callers(const Result *result, const CodeRoutine *routine, uint32_t origin)
{
    GString *text = g_string_new(NULL);
    for (int i = 0; (origin = code_origin(routine, origin)->parent) && i < MOST_CALLERS; i++) {
        g_autofree char *caller = code_frame_phrase(result, code_origin(routine, origin)->frame);
        g_string_append_printf(text, "%s%s", i ? " < " : "", caller);
    }
    return g_string_free(text, text->len == 0);
}

static void add_instruction(const Query *query, Table *table, const AnnotatedPart *part,
                            uint32_t index)
{
    const Annotation *annotation = table->model;
    const Result *result = query->selection->result;
    const CodeRoutine *routine = part->time->routine;
    const StoreInstruction *instruction = &routine->instructions[index];
    const InstructionTime *time = &part->time->instructions[index];
    const CodeFacts *facts = &routine->facts[index];
    ResultFrame place = code_place_of(routine, index);
    char *source = g_strdup(annotation_source(annotation, place));
    Cell fixed[FIXED_COLUMNS] = {
        {.text = result->functions[place.function_id].name},
        {.text = result->functions[routine->stored->function_id].name},
        {.text = result->modules[routine->stored->module_id].name},
        code_address_cell(table, instruction->address),
        {.text = instruction->text},
        {.text = result->files[place.file_id].path},
        line_cell(place.line),
        {.text = table_keep(table, source ? g_strstrip(source) : NULL)},
        {.text = table_keep(table, describe_callers(result, routine, instruction->origin))},
        {.integer = time->self.amount},
        {.real = share_of(time->self.amount, annotation->whole)},
        {.integer = time->sampled.amount},
        {.integer = time->total},
        samples_cell(query, time->self),
        {.text = code_class_name(facts->class)},
        {.text = code_width_name(instruction->width)},
        {.text = code_access_name(facts->access)},
        code_loop_cell(table, routine, facts->loop),
        {.integer = routine->loops[facts->loop].depth},
        instruction->target ? code_address_cell(table, instruction->target) : (Cell){0},
    };
    g_autofree Cell *cells = g_new(Cell, table->column_count);
    for (unsigned i = 0; i < table->column_count; i++)
        cells[i] =
            i < FIXED_COLUMNS
                ? fixed[i]
                : (Cell){.integer = annotation_events(annotation, i - FIXED_COLUMNS, part, index)};
    table_add(table, cells, table->column_count);
}

static void add_line(const Query *query, Table *table, const LineTally *line)
{
    const Annotation *annotation = table->model;
    const Result *result = query->selection->result;
    char *source = g_strdup(annotation_source(annotation, line->place));
    const Cell blank = {.text = NULL}, unknown = {.integer = STORE_UNKNOWN};
    Cell fixed[FIXED_COLUMNS] = {
        {.text = result->functions[line->place.function_id].name},
        blank,
        {.text = result_module_of(result, line->place.function_id)->name},
        blank,
        blank,
        {.text = result->files[line->place.file_id].path},
        line_cell(line->place.line),
        {.text = table_keep(table, source ? g_strstrip(source) : NULL)},
        blank,
        {.integer = line->tally.self.amount},
        {.real = share_of(line->tally.self.amount, annotation->whole)},
        {.integer = line->tally.self.amount},
        {.integer = line->tally.total.amount},
        samples_cell(query, line->tally.self),
        blank,
        blank,
        blank,
        blank,
        unknown,
        blank,
    };
    g_autofree Cell *cells = g_new(Cell, table->column_count);
    for (unsigned i = 0; i < table->column_count; i++)
        cells[i] = i < FIXED_COLUMNS ? fixed[i] : unknown;
    table_add(table, cells, table->column_count);
}

static bool fill(const Query *query, Table *table, GError **error)
{
    Annotation *annotation = table->model =
        annotation_new(query->selection, table->warnings, error);
    table->free_model = (GDestroyNotify)annotation_free;
    if (!annotation)
        return false;
    add_event_columns(annotation, table);
    for (unsigned i = 0; i < annotation->parts->len; i++) {
        const AnnotatedPart *part = &g_array_index(annotation->parts, AnnotatedPart, i);
        for (uint32_t index = 0; index < part->time->routine->count; index++)
            if (part->is_subject[index])
                add_instruction(query, table, part, index);
    }
    for (unsigned i = 0; i < annotation->lines->len; i++)
        add_line(query, table, &g_array_index(annotation->lines, LineTally, i));
    if (query->top)
        table_sort(table, "total_ns", "self_ns");
    if (annotation->whole > query->selection->kept.amount)
        messages_add(table->notes,
                     "With the samples that landed just outside it, this code has %s. Shares are "
                     "of that instead.",
                     measure_figure(query->selection->measure, annotation->whole).text);
    if (annotation->parts->len > 0)
        code_note_skid(annotation->profile, table);
    return true;
}

const View view_annotate = {
    .name = "annotate",
    .purpose = "a function's source and instructions, with the time of each",
    .columns = columns,
    .basis = BASIS_MEASURE,
    .fill = fill,
};
