/* Finds how long each call waited, and for whom. That is known once the other sides of all its
 * deeds have been read, so whatever may yet blame a rank for it holds the call. */
#pragma once

#include "cluster/match/side.h"
#include "store/writer.h"

typedef struct Waits Waits;

Waits *waits_new(const MergePart *parts, size_t count, StoreWriter *writer);

/* Takes every step. Returns its call, until the thread's next; or NULL if it cannot have waited. */
Call *waits_take_step(Waits *waits, const MergePart *part, const StoreMpiStep *step);

/* Writes the totals and the delays, and frees it. No call may still be held. */
bool waits_finish(Waits *waits, GError **error);

/* All three pass over NULL. The last release writes the call's waits. */
Call *call_hold(Call *call);
void call_release(Call *call);
/* The call could not end before `late` was posted. */
void call_blame(Call *call, const Side *late, StoreMpiPattern pattern);
