/* Copies one result's timeline into another, on several cores: it is the bulk of most results. */
#pragma once

#include "store/reader.h"
#include "store/writer.h"

typedef struct TimelineCopier TimelineCopier;

TimelineCopier *timeline_copier_new(StoreWriter *writer, GError **error);
void timeline_copier_free(TimelineCopier *copier);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TimelineCopier, timeline_copier_free)

/* Gives an entry its new time and ids, in place of a Result's. Several threads call it at once. */
typedef void SampleChange(StoreSample *sample, const void *context);

/* Copies the entries before `to_ns`, and adds to no totals. `change` may be NULL. */
bool timeline_copier_copy(TimelineCopier *copier, const Result *result, int64_t to_ns,
                          SampleChange *change, const void *context, GError **error);
