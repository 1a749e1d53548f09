/* A trampoline is a few instructions that only call on. Each Python function runs under its own,
 * and so leaves a return address on the stack that a perf map can name. */
#pragma once

#include "agent/envoy/python/api.h"

/* Calls `evaluator` with the first three, and then takes TRAMPOLINE_LOAN from `*lent`. */
typedef PythonObject *Trampoline(PythonThread *thread, PythonFrame *frame, int throws,
                                 PythonEvaluator *evaluator, int *lent);

#define TRAMPOLINE_LOAN 2

/* Whether this process can have any. */
bool trampolines_begin(void);

/* One that the perf map calls `name`, which is a line's worth of text. NULL when the recording is
 * over, or there is no memory. */
Trampoline *trampoline_named(const char *name);
