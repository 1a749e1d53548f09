#include "analysis/code/mix.h"

#include "analysis/code/wording.h"
#include "analysis/tally.h"
#include "analysis/view.h"

static const Column columns[] = {
    {"function", COLUMN_FUNCTION, "Function", false},
    {"module", COLUMN_TEXT, "Module", true},
    {"class", COLUMN_TEXT, "Class", false},
    {"self_ns", COLUMN_TIME, "Self", false},
    {"self_share", COLUMN_SHARE, "Share", false},
    {"function_share", COLUMN_SHARE, "Of function", false},
    {"unclassed_ns", COLUMN_TIME, "No code", false},
    {"width", COLUMN_TEXT, "Width", false},
    CODE_WIDTH_COLUMNS,
    {0},
};

static void model_free(void *data)
{
    MixModel *model = data;
    code_profile_free(model->profile);
    g_array_unref(model->functions);
    g_free(model);
}

static int hottest_first(const void *left, const void *right)
{
    const MixedFunction *a = left, *b = right;
    return (a->self < b->self) - (a->self > b->self);
}

static GArray *list_functions(const Selection *selection)
{
    g_autofree Tally *tallies = tally_functions(selection);
    GArray *functions = g_array_new(false, false, sizeof(MixedFunction));
    for (uint32_t id = 1; id < selection->result->function_count; id++) {
        MixedFunction function = {id, tallies[id].self.amount};
        if (function.self > 0)
            g_array_append_val(functions, function);
    }
    g_array_sort(functions, hottest_first);
    return functions;
}

static void add_function(const Query *query, Table *table, MixedFunction function, CodeMix mix)
{
    static const CodeMix nothing;
    const Result *result = query->selection->result;
    int64_t unclassed = function.self - mix.all.amount;
    mix.by_class[CODE_OTHER] += unclassed;
    for (CodeClass class; mix.by_class[class = code_mix_class(&mix)] > 0; mix.by_class[class] = 0) {
        int64_t amount = mix.by_class[class];
        const CodeMix *floats = class == CODE_FLOAT ? &mix : &nothing;
        TABLE_ADD(table, {.text = result->functions[function.function_id].name},
                  {.text = result_module_of(result, function.function_id)->name},
                  {.text = code_class_name(class)}, {.integer = amount}, share_cell(query, amount),
                  {.real = share_of(amount, function.self)},
                  {.integer = class == CODE_OTHER ? unclassed : 0},
                  {.text = code_width_name(code_mix_width(floats))},
                  CODE_WIDTH_CELLS(floats->by_width));
    }
}

static bool fill(const Query *query, Table *table, GError **error)
{
    MixModel *model = table->model = g_new(MixModel, 1);
    *model = (MixModel){code_profile_new(query->selection), list_functions(query->selection)};
    table->free_model = model_free;
    if (!code_profile_weigh(model->profile, error))
        return false;
    for (unsigned i = 0; i < model->functions->len; i++) {
        MixedFunction function = g_array_index(model->functions, MixedFunction, i);
        add_function(query, table, function, model->profile->functions[function.function_id]);
    }
    if (query->selection->result->routine_count > 1)
        code_note_skid(model->profile, table);
    code_warn_of_gaps(model->profile, table);
    return true;
}

const View view_mix = {
    .name = "mix",
    .purpose = "each function's time by class of instruction: an estimate",
    .columns = columns,
    .basis = BASIS_MEASURE,
    .fill = fill,
};
