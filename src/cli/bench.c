#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/request.h"
#include "output/target.h"
#include "race/answer.h"
#include "race/profiles.h"
#include "race/timekeeper.h"
#include "record/child.h"

#define STATUS_AFTER_SIGNAL 128

#define SUMMARY                                                                                    \
    "Times commands in turns, and says whether each differs from the first:\n\n"                   \
    "  dwell bench 'gzip -c data' 'zstd -c data'\n"                                                \
    "  dwell bench --profile ./app-old ./app-new"
#define NOTES                                                                                      \
    "Without --runs or --duration, it goes on until ratios are known within 1%, or for\n"          \
    "5 s a command, and at least for 10 runs. Ctrl-C gives the figures so far."

static const Choices view_choices = {
    .more = (const Choice[]){{"commands", "a row for each command"},
                             {"runs", "a row for each run"},
                             {0}},
};

/* As typed. */
typedef struct {
    RaceEntries entries;
    char *runs, *duration, *warmup, *view, *format, *output;
    gboolean ignores_failures, profiles, leaves_runtimes;
} Arguments;

typedef struct {
    RaceLength length;
    unsigned warmups;
    bool lists_runs;
    const TableFormat *format;
} Options;

static void arguments_clear(Arguments *typed)
{
    g_strfreev(typed->entries.names);
    g_strfreev(typed->entries.prepares);
    g_free(typed->entries.shell);
    g_free(typed->runs);
    g_free(typed->duration);
    g_free(typed->warmup);
    g_free(typed->view);
    g_free(typed->format);
    g_free(typed->output);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

static bool parse(Arguments *typed, int argc, char **argv, int *status)
{
    const GOptionArg text = G_OPTION_ARG_FILENAME, texts = G_OPTION_ARG_FILENAME_ARRAY;
    const Option entries[] = {
        {"runs", 'r', 0, text, &typed->runs, "Time each command this many times", "N"},
        {"duration", 'd', 0, text, &typed->duration, "Go on for this long in all", "SECONDS"},
        {"warmup", 'w', 0, text, &typed->warmup, "Untimed runs of each first (default: 1)", "N"},
        {"prepare", 0, 0, texts, &typed->entries.prepares,
         "Run this, untimed, before every run; or give one for each command", "COMMAND"},
        {"name", 'n', 0, texts, &typed->entries.names, "Call the commands so, in their order",
         "NAME"},
        {"shell", 0, 0, text, &typed->entries.shell,
         "Run the commands with this shell (default: sh, if one needs it)", "PROGRAM"},
        {"ignore-failure", 'i', 0, G_OPTION_ARG_NONE, &typed->ignores_failures,
         "Go on when a command fails", NULL},
        {"profile", 0, 0, G_OPTION_ARG_NONE, &typed->profiles,
         "Then record each, and show which functions differ", NULL},
        {"no-runtime-support", 0, 0, G_OPTION_ARG_NONE, &typed->leaves_runtimes,
         "With --profile, switch nothing on in Java, .NET, Node.js or Python", NULL},
        {"view", 0, 0, text, &typed->view, "commands (the default), or runs", "NAME",
         &view_choices},
        {"format", 0, 0, text, &typed->format,
         "text, json or csv (default: by OUT's ending, or text)", "NAME", &table_format_choices},
        {"output", 'o', 0, text, &typed->output, "Where to write (default: stdout)", "OUT"},
        {0},
    };
    g_auto(Syntax) syntax = {
        .operands = "'COMMAND'...",
        .takes = TAKES_PROGRAMS,
        .summary = SUMMARY,
        .notes = NOTES,
    };
    syntax_add(&syntax, entries);
    typed->entries.commands = argv + 1;
    return cli_parse(&syntax, &argc, &argv, status);
}

/* These return what is wrong, or NULL. */

static char *check_entries(const RaceEntries *entries)
{
    unsigned count = g_strv_length(entries->commands);
    if (count == 0 || count > RACE_MOST_COMMANDS)
        return g_strdup_printf("bench takes from 1 to %d commands, each in quotes:\n"
                               "dwell bench 'gzip -c data' 'zstd -c data'",
                               RACE_MOST_COMMANDS);
    for (unsigned i = 0; i < count; i++)
        if (!entries->commands[i][strspn(entries->commands[i], " \t\n")])
            return g_strdup_printf("command %u is empty.", i + 1);
    if (entries->names && g_strv_length(entries->names) > count)
        return g_strdup("there are more names than commands.");
    for (char **name = entries->names; name && *name; name++)
        if (g_strv_contains((const char *const *)name + 1, *name))
            return g_strdup_printf("two commands are called '%s'.", *name);
    if (entries->prepares && entries->prepares[1] && g_strv_length(entries->prepares) != count)
        return g_strdup("give --prepare once, or once for each command.");
    return NULL;
}

static char *take_length(const Arguments *typed, Options *options)
{
    if (typed->runs && typed->duration)
        return g_strdup("give either --runs or --duration, not both.");
    guint64 warmups = 1;
    if (typed->warmup &&
        !g_ascii_string_to_unsigned(typed->warmup, 10, 0, RACE_MOST_ROUNDS, &warmups, NULL))
        return g_strdup_printf("--warmup takes a whole number from 0 to %d, not '%s'.",
                               RACE_MOST_ROUNDS, typed->warmup);
    options->warmups = warmups;
    RaceLength *length = &options->length;
    return request_take_number("--runs", typed->runs, RACE_MOST_ROUNDS, &length->rounds)
               ?: request_take_time("--duration", typed->duration, 1, &length->duration_ns);
}

static char *take_output(const Arguments *typed, Options *options)
{
    options->lists_runs = g_strcmp0(typed->view, "runs") == 0;
    if (typed->view && !choices_have(&view_choices, typed->view))
        return g_strdup_printf("there is no view '%s': choose commands or runs.", typed->view);
    const char *ending = typed->output ? strrchr(typed->output, '.') : NULL;
    const char *name = typed->format ?: ending ? ending + 1 : "";
    for (const TableFormat *format = table_formats; format->name; format++)
        if (g_str_equal(format->name, name))
            options->format = format;
    if (typed->format && g_strcmp0(options->format->name, name) != 0)
        return g_strdup_printf("there is no format '%s': choose text, json or csv.", name);
    return NULL;
}

/* As in `dwell bench sleep 1`, where the first round fails. */
static bool seems_unquoted(const Race *race)
{
    bool has_spaces = false;
    for (unsigned i = 0; i < race->count; i++)
        has_spaces |= strchr(race->entrants[i].command, ' ') != NULL;
    return race->count > 1 && race->shell.words && !has_spaces && race_rounds(race) == 0;
}

static int status_of(const Race *race, const GError *error)
{
    if (!error)
        return race->signal ? STATUS_AFTER_SIGNAL + race->signal : EXIT_SUCCESS;
    cli_fail(error->message);
    if (seems_unquoted(race))
        cli_fail("each argument is a command of its own, so put a command in quotes with its "
                 "arguments.");
    return EXIT_FAILURE;
}

static bool has_any_run(const Race *race)
{
    for (unsigned i = 0; i < race->count; i++)
        if (race->entrants[i].laps->len > 0)
            return true;
    return false;
}

static void race_and_answer(Race *race, const Arguments *typed, const Options *options,
                            GError **error)
{
    g_autoptr(Target) target = target_open(typed->output, (const char *[]){NULL}, error);
    if (!target || (!timekeeper_race(race, options->length, error) && *error))
        return;
    if (!has_any_run(race)) {
        cli_fail("interrupted before any timed run had ended.");
        return;
    }
    Standings standings = standings_of(race);
    answer_write(&standings, options->lists_runs, options->format, target->out);
    bool feeds_script = target->out == stdout && !options->format->for_people;
    if (target_finish(target, error) && typed->profiles && !race->signal &&
        profiles_explain(race, &standings, typed->leaves_runtimes, feeds_script ? stderr : stdout,
                         error))
        output_finish(stdout, "the diff", error);
}

int command_bench(int argc, char **argv)
{
    g_auto(Arguments) typed = {0};
    int status = EXIT_SUCCESS;
    if (!parse(&typed, argc, argv, &status))
        return status;
    Options options = {.format = table_formats};
    g_autofree char *wrong = check_entries(&typed.entries);
    wrong = wrong ?: take_length(&typed, &options);
    wrong = wrong ?: take_output(&typed, &options);
    if (wrong)
        return cli_wrong_call("bench", "%s", wrong);

    child_reserve_standard_descriptors();
    g_autoptr(Race) race = race_new(&typed.entries);
    race->warmups = options.warmups;
    race->ignores_failures = typed.ignores_failures;
    g_autoptr(GError) error = NULL;
    race_and_answer(race, &typed, &options, &error);
    return status_of(race, error);
}
