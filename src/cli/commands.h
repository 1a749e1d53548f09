/* The commands. Each gets its own name as argv[0], and returns Dwell's exit status. */
#pragma once

typedef struct {
    const char *name;
    int (*function)(int argc, char **argv);
    const char *purpose; /* NULL for one that people do not run */
} Command;

/* Ends with a NULL name. */
extern const Command commands[];

/* NULL if there is none of that name. */
const Command *commands_find(const char *name);

int command_run(int argc, char **argv);
int command_report(int argc, char **argv);
int command_view(int argc, char **argv);
int command_top(int argc, char **argv);
int command_monitor(int argc, char **argv);
int command_bench(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_export(int argc, char **argv);
int command_import(int argc, char **argv);
int command_merge(int argc, char **argv);
int command_stat(int argc, char **argv);
int command_debug(int argc, char **argv);
int command_debug_recorder(int argc, char **argv);
int command_debug_wrapper(int argc, char **argv);
int command_node(int argc, char **argv);
int command_clocks(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_complete(int argc, char **argv);
int command_man_pages(int argc, char **argv);
