/* Which waits are only a worker's wait for work. docs/reports.md gives the rule. */
#pragma once

#include "store/reader.h"

/* It judges by the whole run, so no filter changes its answers. */
typedef struct Idleness Idleness;

Idleness *idleness_new(const Result *result);
void idleness_free(Idleness *idleness);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Idleness, idleness_free)

bool wait_is_idle(const Idleness *idleness, uint32_t thread_id, uint32_t stack_id,
                  const char *reason);

/* As far as it falls within the recording; STORE_UNKNOWN if the result does not say. */
int64_t thread_lifetime_ns(const Result *result, uint32_t thread_id);
