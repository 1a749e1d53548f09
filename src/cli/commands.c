#include "cli/commands.h"

#include <glib.h>

const Command commands[] = {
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
    {"complete", command_complete, NULL},
    {"man-pages", command_man_pages, NULL},
    {0},
};

const Command *commands_find(const char *name)
{
    for (const Command *command = commands; command->name; command++)
        if (g_str_equal(name, command->name))
            return command;
    return NULL;
}
