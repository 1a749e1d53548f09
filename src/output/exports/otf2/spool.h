/* Sorts steps by thread, through files. So one thread at a time is in memory, and has a writer:
 * each of those takes a descriptor and a quarter of a megabyte. */
#pragma once

#include "output/exports/mpi_steps.h"

typedef struct {
    LaidStep laid;
    size_t serial; /* see pairing.h */
} SpooledStep;

typedef struct Spool Spool;

/* Its files go in `folder`, whose owner removes those that are left. */
Spool *spool_new(const char *folder, uint32_t thread_count);
void spool_free(Spool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_free)

void spool_add(Spool *spool, const SpooledStep *step);
bool spool_has(const Spool *spool, uint32_t thread_id);

/* All SpooledSteps of a thread that has some, once. NULL, with errno set, if a file has failed. */
GArray *spool_take(Spool *spool, uint32_t thread_id);
