/* What decides whether a process is sampled with ptrace. */
#pragma once

#include "record/modules.h"
#include "record/ptrace/task_files.h"

typedef struct {
    bool has_agent;
    bool is_go;
    bool traces; /* it can become a tracer, and would fail if Dwell held its tracee just then */
} Traits;

typedef struct TraitReader TraitReader;

TraitReader *trait_reader_new(Modules *modules);
void trait_reader_free(TraitReader *reader);

/* `tid` is any live thread of the process, and `state` is that thread's. */
Traits trait_reader_read(TraitReader *reader, pid_t tid, const TaskState *state);
