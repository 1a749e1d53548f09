#include "analysis/code/wording.h"
#include "analysis/view.h"

static const Column columns[] = {
    {"function", COLUMN_FUNCTION, "Function", false},
    {"module", COLUMN_TEXT, NULL, false},
    {"place", COLUMN_PATH, "Loop at", false},
    {"file", COLUMN_PATH, NULL, false},
    {"line", COLUMN_LINE, NULL, false},
    {"last_line", COLUMN_ID, NULL, false},
    {"self_ns", COLUMN_TIME, "Self", false},
    {"self_share", COLUMN_SHARE, "Share", false},
    {"total_ns", COLUMN_TIME, "Total", false},
    {"total_share", COLUMN_SHARE, NULL, false},
    {"samples", COLUMN_COUNT, NULL, false},
    {"instructions", COLUMN_COUNT, "Instr.", true},
    {"depth", COLUMN_COUNT, "Depth", true},
    {"class", COLUMN_TEXT, "Mostly", false},
    {"width", COLUMN_TEXT, "Width", false},
    {"host", COLUMN_FUNCTION, "Inlined in", true},
    {"address", COLUMN_TEXT, NULL, false},
    {"parent", COLUMN_TEXT, NULL, false},
    {"innermost", COLUMN_FLAG, NULL, false},
    {"irreducible", COLUMN_FLAG, NULL, false},
    {"memory_ns", COLUMN_TIME, NULL, false},
    {"float_ns", COLUMN_TIME, NULL, false},
    {"integer_ns", COLUMN_TIME, NULL, false},
    {"branch_ns", COLUMN_TIME, NULL, false},
    {"other_ns", COLUMN_TIME, NULL, false},
    CODE_WIDTH_COLUMNS,
    {0},
};

static void add_loop(const Query *query, Table *table, const HotLoop *hot)
{
    const Result *result = query->selection->result;
    const CodeRoutine *routine = hot->host->routine;
    const CodeLoop *loop = hot->loop;
    const CodeMix *mix = &hot->time->self;
    uint32_t host_id = routine->stored->function_id;
    TABLE_ADD(table, {.text = result->functions[loop->place.function_id].name},
              {.text = result->modules[routine->stored->module_id].name},
              {.text = table_keep(table, code_loop_place(result, routine, loop))},
              {.text = result->files[loop->place.file_id].path}, line_cell(loop->place.line),
              line_cell(loop->last_line), {.integer = mix->all.amount},
              share_cell(query, mix->all.amount), {.integer = hot->time->total},
              share_cell(query, hot->time->total), samples_cell(query, mix->all),
              {.integer = loop->instructions}, {.integer = loop->depth},
              {.text = mix->all.amount ? code_class_name(code_mix_class(mix)) : NULL},
              {.text = code_width_name(loop->width)},
              {.text = host_id == loop->place.function_id ? NULL : result->functions[host_id].name},
              code_loop_cell(table, routine, hot->id), code_loop_cell(table, routine, loop->parent),
              {.integer = loop->is_innermost}, {.integer = loop->is_irreducible},
              {.integer = mix->by_class[CODE_MEMORY]}, {.integer = mix->by_class[CODE_FLOAT]},
              {.integer = mix->by_class[CODE_INTEGER]}, {.integer = mix->by_class[CODE_BRANCH]},
              {.integer = mix->by_class[CODE_OTHER]}, CODE_WIDTH_CELLS(mix->by_width));
}

static bool fill(const Query *query, Table *table, GError **error)
{
    g_autoptr(CodeProfile) profile = code_profile_new(query->selection);
    if (!code_profile_weigh(profile, error))
        return false;
    g_autoptr(GArray) loops = code_profile_loops(profile);
    for (unsigned i = 0; i < loops->len; i++) {
        const HotLoop *hot = &g_array_index(loops, HotLoop, i);
        if (selection_admits_module(query->selection, hot->host->routine->stored->module_id))
            add_loop(query, table, hot);
    }
    if (table->rows->len > 0) {
        messages_add(table->notes, "Self leaves out inner loops and calls; total has them.");
        code_note_skid(profile, table);
    }
    code_warn_of_gaps(profile, table);
    return true;
}

const View view_loops = {
    .name = "loops",
    .purpose = "time in each loop of the machine code, and what it is bound by",
    .columns = columns,
    .basis = BASIS_MEASURE,
    .fill = fill,
};
