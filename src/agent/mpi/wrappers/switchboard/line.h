/* What lines.S has for each name that it exports. */
#pragma once

typedef enum {
    LINE_UNKNOWN, /* until the process's first MPI call */
    LINE_WRAPPED,
    LINE_TOO_NEW, /* the library has it, but the mpi.h of the wrappers did not */
    LINE_IDLE,    /* there are no wrappers for the library */
    LINE_ABSENT,  /* nothing else has that name */
} LineState;

typedef struct {
    void *_Atomic slot; /* where a call goes on */
    const char *name;   /* NULL after the last */
    const void *entry;
    _Atomic LineState state;
} Line;

/* Their entries ascend. */
extern Line switchboard_lines[] __attribute__((visibility("hidden")));

/* For lines.S: returns where the call on `line` goes on. */
void *switchboard_connect(Line *line);
