/* Picks the command. Signals, descriptors and the environment stay as they came, because `run`
 * hands them on to the user's program. */
#include <locale.h>
#include <stdio.h>

#include "cli/cli.h"
#include "cli/commands.h"

typedef struct {
    const char *name;
    int (*function)(int argc, char **argv);
    const char *purpose; /* NULL for one that only Dwell runs */
} Command;

static const Command commands[] = {
    {"run", command_run, "Profile a command, or a running process, and say where the time went"},
    {"report", command_report, "Show a result: functions, lines, call trees, threads"},
    {"view", command_view, "Explore a result in the browser: flame graph, timeline, source"},
    {"top", command_top, "Watch a command or a process live in the terminal, or browse a result"},
    {"monitor", command_monitor, "Watch an MPI job live, and keep one result for all its ranks"},
    {"debug", command_debug, "Profile between breakpoints in GDB, and stop at calls that are slow"},
    {"stat", command_stat, "Count a command's cycles, instructions and other events"},
    {"diff", command_diff, "Say what became slower or faster between two results"},
    {"bench", command_bench, "Time commands against each other, and say whether they differ"},
    {"export", command_export, "Write a result as a web page, a flame graph, or for another tool"},
    {"import", command_import, "Make a result of a perf.data, a pprof profile or folded stacks"},
    {"merge", command_merge, "Make one result of those that the nodes of an MPI job kept"},
    {"clocks", command_clocks, "Measure this machine's clocks, and recommend one"},
    {"doctor", command_doctor, "Check what this machine allows, and how to lift each limit"},
    {"node", command_node, NULL},
    {"debug-recorder", command_debug_recorder, NULL},
    {"debug-wrapper", command_debug_wrapper, NULL},
};

static char *usage(void)
{
    GString *text = g_string_new("Dwell shows where a program's time goes.\n\n"
                                 "Usage:\n  dwell COMMAND [OPTION...]\n\nCommands:\n");
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (commands[i].purpose)
            g_string_append_printf(text, "  %-9s%s\n", commands[i].name, commands[i].purpose);
    g_string_append(text,
                    "\nStart with `dwell run ./your-program`.\n"
                    "`dwell help COMMAND` lists its options; `dwell --version` the release.\n");
    return g_string_free(text, false);
}

static bool asks_for_help(const char *word)
{
    return g_str_equal(word, "help") || g_str_equal(word, "--help") || g_str_equal(word, "-h");
}

static int dispatch(int argc, char **argv)
{
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_str_equal(argv[0], commands[i].name))
            return commands[i].function(argc, argv);
    if (argv[0][0] == '-')
        return cli_wrong_call("", "unknown option %s: options come after the command.", argv[0]);
    g_autofree char *program = g_find_program_in_path(argv[0]);
    if (program)
        return cli_wrong_call("", "there is no command '%s'. To profile it: dwell run %s", argv[0],
                              argv[0]);
    return cli_wrong_call("", "there is no command '%s'.", argv[0]);
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, ""); /* The character set only: numbers are the same everywhere. */
    g_set_prgname("dwell");
    g_autofree char *help = usage();
    if (argc < 2) {
        fputs(help, stderr);
        return EXIT_WRONG_CALL;
    }
    if (g_str_equal(argv[1], "--version"))
        return cli_print("dwell " DWELL_VERSION "\n");
    if (!asks_for_help(argv[1]))
        return dispatch(argc - 1, argv + 1);
    if (argc == 2 || asks_for_help(argv[2]))
        return cli_print(help);
    return dispatch(2, (char *[]){argv[2], "--help", NULL});
}
