/* What lines.S has for each name that it exports. */
#pragma once

#include <stdbool.h>

typedef struct {
    void *_Atomic slot; /* where a call goes on */
    const char *name;   /* NULL after the last */
    const void *entry;
    _Atomic bool is_wrapped;
    _Atomic bool is_absent; /* nothing else has that name */
} Line;

/* Their entries ascend. */
extern Line switchboard_lines[] __attribute__((visibility("hidden")));

/* For lines.S: returns where the call on `line` goes on. */
void *switchboard_connect(Line *line);
