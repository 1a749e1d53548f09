/* What a result says of the run as a whole: the command, the machine, and how it ended. */
#pragma once

#include "record/account/tasks.h"
#include "record/child.h"

/* As for a shell. The caller frees it. */
char *run_facts_quote_command(char **command);

/* The strings that go into `run` are kept in `text`. */
void run_facts_describe(StoreRun *run, GStringChunk *text, char **command, Analyses analyses);

void run_facts_note_exit(StoreRun *run, const Child *child);

/* For a recording that spans the child's whole life: sets the CPU time that the kernel charged,
 * and adds what the threads' own clocks did not show, such as the tearing down of a process. */
void run_facts_note_usage(Profile *profile, const Child *child, int64_t now_ns);

/* Warns of processes that the recording leaves out. */
void run_facts_note_survivors(Tasks *tasks);
void run_facts_note_earlier_children(Profile *profile, pid_t attached);
void run_facts_note_privilege(Profile *profile, const char *command);

/* Where the machine or a control group is recorded, puts that before the command, if there is one.
 */
void run_facts_name_scope(StoreRun *run, GStringChunk *text, const char *cgroup);

/* For a recording without MPI calls. */
void run_facts_note_launcher(Profile *profile, const char *command);
