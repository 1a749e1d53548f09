#include "record/ptrace/task_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* The fields of /proc/PID/stat, numbered as in proc(5). */
enum {
    FIELD_STATE = 3,
    FIELD_FLAGS = 9,
    FIELD_THREADS = 20,
    FIELD_MAPPED_BYTES = 23,
    FIELD_CODE = 26,
    FIELD_STACK = 28,
    FIELD_CPU = 39,
};

enum {
    FLAG_FORKED_WITHOUT_EXEC = 0x40,
    HIDDEN_CODE = 1,
    TEXT_SIZE = 1024,
};

TaskFiles task_files_of(pid_t pid, pid_t tid)
{
    return (TaskFiles){pid, tid, -1, -1};
}

void task_files_close(TaskFiles *files)
{
    if (files->state >= 0)
        close(files->state);
    if (files->clocks >= 0)
        close(files->clocks);
    files->state = files->clocks = -1;
}

static bool read_text(const TaskFiles *files, int *fd, const char *name, char text[TEXT_SIZE])
{
    if (*fd < 0) {
        snprintf(text, TEXT_SIZE, "/proc/%d/task/%d/%s", files->pid, files->tid, name);
        *fd = open(text, O_RDONLY | O_CLOEXEC);
    }
    ssize_t length = *fd < 0 ? 0 : pread(*fd, text, TEXT_SIZE - 1, 0);
    text[MAX(length, 0)] = '\0';
    return length > 0;
}

bool task_files_state(TaskFiles *files, TaskState *out)
{
    char text[TEXT_SIZE];
    if (!read_text(files, &files->state, "stat", text))
        return false;
    char *name = strchr(text, '('), *rest = strrchr(text, ')');
    if (!name || !rest || strlen(rest) < sizeof ") R")
        return false;
    *rest = '\0';
    char state = rest[2];
    rest += strlen(") R");
    uint64_t fields[FIELD_CPU + 1] = {0};
    for (int i = FIELD_STATE + 1; i <= FIELD_CPU; i++)
        fields[i] = strtoull(rest, &rest, 10);
    *out = (TaskState){
        .is_runnable = state == 'R',
        .has_exited = state == 'Z' || state == 'X',
        .is_mere_fork = fields[FIELD_FLAGS] & FLAG_FORKED_WITHOUT_EXEC,
        .is_private = fields[FIELD_CODE] == HIDDEN_CODE,
        .is_settled = fields[FIELD_CODE] != 0,
        .mark = {fields[FIELD_CODE], fields[FIELD_STACK]},
        .mapped_bytes = fields[FIELD_MAPPED_BYTES],
        .threads = (unsigned)fields[FIELD_THREADS],
        .cpu = (int)fields[FIELD_CPU],
    };
    g_strlcpy(out->name, name + 1, sizeof out->name);
    return true;
}

bool task_files_clocks(TaskFiles *files, TaskClocks *out)
{
    char text[TEXT_SIZE];
    if (!read_text(files, &files->clocks, "schedstat", text))
        return false;
    char *rest = text;
    out->running_ns = strtoll(rest, &rest, 10);
    out->ready_ns = strtoll(rest, &rest, 10);
    out->turns = strtoll(rest, &rest, 10);
    return true;
}

bool task_state_of(pid_t pid, pid_t tid, TaskState *out)
{
    TaskFiles files = task_files_of(pid, tid);
    bool is_read = task_files_state(&files, out);
    task_files_close(&files);
    return is_read;
}
