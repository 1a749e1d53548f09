/* Runs one command after another through the starter, and keeps the end of what each prints. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "race/starter.h"

typedef struct Runner Runner;

/* Until it is freed, a signal that would end Dwell ends only the present command. */
Runner *runner_new(GError **error);
void runner_free(Runner *runner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Runner, runner_free)

/* Fails if the command cannot be started. It fails with no error once such a signal has come. */
bool runner_run(Runner *runner, char *const *words, Timing *timing, GError **error);

/* That signal, or 0. */
int runner_signal(const Runner *runner);

/* The last command's stdout and stderr, or their last lines. The caller frees it. */
char *runner_output(const Runner *runner);
