/* What /proc says of one thread, for a caller that asks a thousand times a second. */
#pragma once

#include "record/account/tasks.h"

/* It changes when the process calls exec. */
typedef struct {
    uint64_t code;
    uint64_t stack;
} ProgramMark;

typedef struct {
    char name[TASK_NAME_SIZE];
    bool is_runnable;
    bool has_exited;
    bool is_mere_fork; /* it has called no exec of its own */
    bool is_private;   /* its memory is closed to Dwell, and so it has no mark */
    bool is_settled;   /* it is not in the middle of an exec or an exit */
    ProgramMark mark;
    uint64_t mapped_bytes;
    unsigned threads;
    int cpu;
} TaskState;

/* While the thread is on a CPU, the first may be a tick behind. */
typedef struct {
    int64_t running_ns;
    int64_t ready_ns;
    int64_t turns; /* how often it has been given a CPU */
} TaskClocks;

/* The files are opened when they are first read, and again after task_files_close. */
typedef struct {
    pid_t pid;
    pid_t tid;
    int state;
    int clocks;
} TaskFiles;

TaskFiles task_files_of(pid_t pid, pid_t tid);
void task_files_close(TaskFiles *files);

/* These fail once the thread is gone. */
bool task_files_state(TaskFiles *files, TaskState *out);
bool task_files_clocks(TaskFiles *files, TaskClocks *out);

/* For a single look. */
bool task_state_of(pid_t pid, pid_t tid, TaskState *out);

static inline bool program_mark_equal(ProgramMark one, ProgramMark other)
{
    return one.code == other.code && one.stack == other.stack;
}
