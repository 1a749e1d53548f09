#include <unistd.h>

#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/request.h"
#include "output/stat.h"
#include "output/target.h"
#include "record/child.h"
#include "record/hardware/counting.h"
#include "record/hardware/offer.h"

/* As typed. */
typedef struct {
    char **events;
    char *pid, *duration, *cgroup, *format, *output;
    gboolean system, list;
} Arguments;

static void arguments_clear(Arguments *typed)
{
    g_strfreev(typed->events);
    g_free(typed->pid);
    g_free(typed->duration);
    g_free(typed->cgroup);
    g_free(typed->format);
    g_free(typed->output);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

static bool parse(Arguments *typed, int *argc, char ***argv, int *status)
{
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const Option entries[] = {
        {"event", 'e', 0, G_OPTION_ARG_FILENAME_ARRAY, &typed->events,
         "Count these events, not the usual ones", "LIST", &event_choices},
        {"pid", 'p', 0, text, &typed->pid, "Count in this process, until Ctrl-C", "PID"},
        {"system", 0, 0, G_OPTION_ARG_NONE, &typed->system, "Count in all processes and the kernel",
         NULL},
        {"cgroup", 0, 0, text, &typed->cgroup, "Count in all processes of this control group",
         "PATH"},
        {"duration", 'd', 0, text, &typed->duration, "Count for this long; the program runs on",
         "SECONDS"},
        {"format", 0, 0, text, &typed->format, "text (the default), json or csv", "NAME",
         &table_format_choices},
        {"output", 'o', 0, text, &typed->output, "Write here, not to stderr; - is stdout", "FILE"},
        {"list", 0, 0, G_OPTION_ARG_NONE, &typed->list, "Show the events that can be counted here",
         NULL},
        {0},
    };
    g_auto(Syntax) syntax = {
        .operands = "[--] COMMAND...",
        .takes = TAKES_COMMAND,
        .summary =
            "Runs COMMAND with all its threads and child processes, and then says on stderr\n"
            "how many cycles, instructions and other events they took. The exit status is\n"
            "the command's.",
        .examples = "  dwell stat ./app\n"
                    "  dwell stat -e page-faults,context-switches -p 4121 -d 10",
    };
    syntax_add(&syntax, entries);
    return cli_parse(&syntax, argc, argv, status);
}

/* Returns what is wrong, or NULL. */
static char *take_options(const Arguments *typed, CountingOptions *options,
                          const TableFormat **format)
{
    for (*format = table_formats; !g_str_equal((*format)->name, typed->format ?: "text");) {
        if (!(++*format)->name)
            return g_strdup_printf("there is no format '%s': choose text, json or csv.",
                                   typed->format);
    }
    bool has_target = options->command || typed->pid || options->system;
    if (typed->list && (has_target || typed->events || typed->duration))
        return g_strdup("--list counts nothing, so it takes only --format and -o.");
    if (!typed->list && !has_target)
        return g_strdup("stat takes a command, -p PID, --system or --cgroup.");
    if (typed->system && typed->cgroup)
        return g_strdup("give either --system or --cgroup, not both.");
    if (typed->pid && (options->command || options->system))
        return g_strdup("-p goes with no command, --system or --cgroup.");
    return request_take_number("-p", typed->pid, INT_MAX, &options->pid)
               ?: request_take_time("-d", typed->duration, 1, &options->duration_ns);
}

static Table *list_events(void)
{
    static const Column columns[] = {
        {"event", COLUMN_NAME, "Event"},
        {"source", COLUMN_TEXT, "Source"},
        {"description", COLUMN_TEXT, "Description", true},
        {0},
    };
    Table *table = table_new("events", columns);
    g_autoptr(Offer) offer = offer_find();
    for (guint i = 0; i < offer->entries->len; i++) {
        const CatalogueEntry *entry = &g_array_index(offer->entries, CatalogueEntry, i);
        TABLE_ADD(table, {.text = table_keep(table, g_strdup(entry->name))},
                  {.text = table_keep(table, g_strdup(entry->source))},
                  {.text = table_keep(table, g_strdup(entry->description))});
    }
    for (guint i = 0; i < offer->gaps->len; i++)
        messages_add(table->warnings, "%s", (char *)offer->gaps->pdata[i]);
    return table;
}

static int own_failure(const GError *error)
{
    cli_fail(error->message);
    return recording_failure_status(error);
}

static void write_counts(const CountingOptions *options, const Counted *counted,
                         const TableFormat *format, FILE *out)
{
    StatReport report = {
        .counts = {(const StoreCounter *)counted->counters->data, counted->counters->len,
                   counted->elapsed_ns, counted->cpu_ns, counted->pipeline_models,
                   .includes_idle = options->system && !options->cgroup},
        .user_ns = counted->usage.user_ns,
        .system_ns = counted->usage.system_ns,
        .warnings = counted->warnings,
    };
    output_stat(&report, format, out);
}

/* `target` is NULL for stderr. */
static int count(const CountingOptions *options, const TableFormat *format, Target *target)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Counting) counting = counting_start(options, &error);
    if (!counting)
        return own_failure(error);
    if (!options->command && options->duration_ns == 0 && isatty(STDERR_FILENO))
        fputs("dwell: counting; Ctrl-C ends that.\n", stderr);
    write_counts(options, counting_run(counting), format, target ? target->out : stderr);
    bool is_written = !target || target_finish(target, &error);
    if (!is_written)
        cli_fail(error->message);
    if (counting_has_child(counting) && (target || format->for_people))
        fputs("dwell: the count is complete. The program runs on, and Dwell waits for it.\n",
              stderr);
    int status = counting_wait(counting);
    if (!is_written && status != 0)
        fprintf(stderr, "dwell: the program's own exit status was %d.\n", status);
    return is_written ? status : EXIT_OWN_FAILURE;
}

int command_stat(int argc, char **argv)
{
    g_auto(Arguments) typed = {0};
    int status = EXIT_SUCCESS;
    if (!parse(&typed, &argc, &argv, &status))
        return status == EXIT_SUCCESS ? EXIT_SUCCESS : EXIT_OWN_FAILURE;
    CountingOptions options = {.command = argv[1] ? argv + 1 : NULL,
                               .system = typed.system || typed.cgroup,
                               .cgroup = typed.cgroup,
                               .events = typed.events,
                               .keeps_stdout = g_strcmp0(typed.output, "-") == 0};
    const TableFormat *format = NULL;
    g_autofree char *wrong = take_options(&typed, &options, &format);
    if (wrong) {
        cli_wrong_call("stat", "%s", wrong);
        return EXIT_OWN_FAILURE;
    }

    child_reserve_standard_descriptors();
    g_autoptr(GError) error = NULL;
    g_autoptr(Target) target = typed.output || typed.list
                                   ? target_open(typed.output, (const char *[]){NULL}, &error)
                                   : NULL;
    if (error)
        return own_failure(error);
    if (!typed.list)
        return count(&options, format, target);
    g_autoptr(Table) table = list_events();
    output_table(table, format, target->out);
    return target_finish(target, &error) ? EXIT_SUCCESS : own_failure(error);
}
