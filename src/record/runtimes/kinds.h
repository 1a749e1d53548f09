/* The runtimes that Dwell knows, as they look from outside. */
#pragma once

#include <stdbool.h>

#include "wire/runtimes.h"

typedef struct {
    const char *name;
    const char *files[4]; /* patterns for the name of the program or library that holds it */
    const char *by_hand;  /* ends the sentence "To name them, start it ..." */
} RuntimeKind;

extern const RuntimeKind runtime_kinds[RUNTIME_COUNT];

/* RUNTIME_COUNT if a file of this name is no runtime. */
Runtime runtime_in_file(const char *name);

/* Whether the command is a runtime, or has the means to start or load one. */
bool runtime_may_run_under(const char *command);
bool go_may_run_under(const char *command);
