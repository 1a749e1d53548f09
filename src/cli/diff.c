#include <math.h>

#include "analysis/diff/gate.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/subject.h"
#include "output/diff/write.h"

#define SUMMARY                                                                                    \
    "Says what became slower or faster. Several runs a side show how much runs vary:\n\n"          \
    "  dwell diff old.dwell new.dwell\n"                                                           \
    "  dwell diff old*.dwell --vs new*.dwell"
#define NOTES                                                                                      \
    "--fail-above exits with 1 if a function or the whole became more than PERCENT\n"              \
    "slower, or if it may have and the results cannot tell."

/* As typed. */
typedef struct {
    GPtrArray *paths[SIDES];
    unsigned separators;
    char *view, *format, *top, *target, *limit;
    gboolean all;
} Call;

static void call_clear(Call *call)
{
    g_ptr_array_unref(call->paths[BEFORE]);
    g_ptr_array_unref(call->paths[AFTER]);
    g_free(call->view);
    g_free(call->format);
    g_free(call->top);
    g_free(call->target);
    g_free(call->limit);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Call, call_clear)

/* Takes both a path and --vs, which has none. */
static gboolean take_word(G_GNUC_UNUSED const char *option, const char *path, void *context,
                          G_GNUC_UNUSED GError **error)
{
    Call *call = context;
    if (path)
        g_ptr_array_add(call->paths[call->separators ? AFTER : BEFORE], g_strdup(path));
    else
        call->separators++;
    return true;
}

static void add_views(GArray *choices)
{
    for (const DiffView *view = diff_views; view->name; view++)
        choices_append(choices, (Choice){view->name});
}

static const Choices view_choices = {.add = add_views};
static const Choices format_choices = {.add = choices_add_table_formats,
                                       .more = (const Choice[]){{"svg"}, {0}}};

static Syntax syntax_for(Call *call)
{
    const Option entries[] = {
        {"vs", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, take_word,
         "Stands between the results before and those after", NULL},
        {"view", 0, 0, G_OPTION_ARG_FILENAME, &call->view,
         "functions (default), stacks, regions or summary", "NAME", &view_choices},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &call->format,
         "text, json, csv, or svg for a flame graph (default: by OUT's ending, or text)", "NAME",
         &format_choices},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &call->target, "Where to write (default: stdout)",
         "OUT"},
        {"top", 0, 0, G_OPTION_ARG_FILENAME, &call->top, "Show only the first N rows", "N"},
        {"all", 0, 0, G_OPTION_ARG_NONE, &call->all, "Show all rows in text too", NULL},
        {"fail-above", 0, 0, G_OPTION_ARG_FILENAME, &call->limit,
         "Fail if anything became this much slower", "PERCENT"},
        {G_OPTION_REMAINING, 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, take_word},
        {0},
    };
    Syntax syntax = {
        .operands = "BEFORE... [--vs] AFTER...",
        .summary = SUMMARY,
        .notes = NOTES,
        .callback_data = call,
    };
    syntax_add(&syntax, entries);
    return syntax;
}

static int settle_sides(Call *call)
{
    GPtrArray *before = call->paths[BEFORE], *after = call->paths[AFTER];
    if (!call->separators && before->len == SIDES)
        g_ptr_array_add(after, g_ptr_array_steal_index(before, 1));
    if (call->separators > 1 || before->len == 0 || after->len == 0)
        return cli_wrong_call("diff", "diff takes two results, or several a side with one --vs "
                                      "between:\ndwell diff old*.dwell --vs new*.dwell");
    for (Side side = BEFORE; side < SIDES; side++) {
        GPtrArray *paths = call->paths[side];
        for (unsigned i = 0, first; i < paths->len; i++)
            if (g_ptr_array_find_with_equal_func(paths, paths->pdata[i], g_str_equal, &first) &&
                first < i)
                return cli_wrong_call("diff", "%s is named twice, which would hide the noise.",
                                      (char *)paths->pdata[i]);
        g_ptr_array_add(paths, NULL);
    }
    return EXIT_SUCCESS;
}

static const char *format_named_by(const char *target)
{
    static const char *const endings[] = {".json", ".csv", ".svg"};
    for (size_t i = 0; target && i < G_N_ELEMENTS(endings); i++)
        if (g_str_has_suffix(target, endings[i]))
            return endings[i] + 1;
    return "text";
}

static int choose_output(const Call *call, DiffOptions *options)
{
    *options = (DiffOptions){diff_views, table_formats, call->all ? G_MAXUINT : 0, call->target};
    while (call->view && options->view->name && !g_str_equal(options->view->name, call->view))
        options->view++;
    if (!options->view->name)
        return cli_wrong_call("diff",
                              "there is no view '%s': use functions, stacks, regions or summary.",
                              call->view);

    const char *format = call->format ?: format_named_by(call->target);
    while (options->format->name && !g_str_equal(options->format->name, format))
        options->format++;
    if (g_str_equal(format, "svg"))
        options->format = NULL;
    else if (!options->format->name)
        return cli_wrong_call("diff", "there is no format '%s': use text, json, csv or svg.",
                              format);

    guint64 rows = options->top;
    if (call->top &&
        (call->all || !g_ascii_string_to_unsigned(call->top, 10, 1, G_MAXUINT, &rows, NULL)))
        return cli_wrong_call("diff", "--top takes a number from 1, and cannot go with --all.");
    options->top = rows;
    return EXIT_SUCCESS;
}

static bool parse_percent(const char *text, double *fraction)
{
    char *rest;
    *fraction = g_ascii_strtod(text, &rest) / 100;
    return rest > text && (!*rest || g_str_equal(rest, "%")) && isfinite(*fraction) &&
           *fraction >= 0;
}

static int apply_gate(const Diff *diff, double limit)
{
    g_autofree char *reason = NULL;
    bool passes = gate_passes(diff, limit, &reason);
    g_autofree char *message = g_strconcat(passes ? "passed: " : "failed: ", reason, NULL);
    cli_fail(message); /* A pass is told in the same way, since stdout may hold JSON. */
    return passes ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_diff(int argc, char **argv)
{
    g_auto(Call)
        call = {{g_ptr_array_new_with_free_func(g_free), g_ptr_array_new_with_free_func(g_free)}};
    g_auto(Syntax) syntax = syntax_for(&call);
    g_auto(Subject) subject = {0};
    DiffOptions options;
    int status;
    if (!subject_parse(&subject, &syntax, argc, argv, &status) ||
        (status = settle_sides(&call)) != EXIT_SUCCESS ||
        (status = choose_output(&call, &options)) != EXIT_SUCCESS)
        return status;
    double limit = 0;
    if (call.limit && !parse_percent(call.limit, &limit))
        return cli_wrong_call("diff", "--fail-above takes a percentage such as 10, not '%s'.",
                              call.limit);

    char *const *const paths[] = {(char **)call.paths[BEFORE]->pdata,
                                  (char **)call.paths[AFTER]->pdata};
    g_autoptr(GError) error = NULL;
    g_autoptr(Diff) diff = diff_new(paths, &subject.filter, &error);
    if (!diff || !output_diff(diff, &options, &error))
        return subject_fail("diff", error);
    return call.limit ? apply_gate(diff, limit) : EXIT_SUCCESS;
}
