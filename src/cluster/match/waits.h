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

/* All these pass over NULL. The last release writes the call's waits. */
Call *call_hold(Call *call);
void call_release(Call *call);

/* The call could not end before `late` was posted. */
void call_blame(Call *call, const Side *late, StoreMpiPattern pattern);

/* It need not have waited for `late`, but did if it ended soon after that came. */
void call_suspect(Call *call, const Side *late, StoreMpiPattern pattern);

/* Most MPIs move data only within calls. So the call may have waited for the other side's thread to
 * come back to MPI, which it left with its part begun. */
void call_suspect_absence(Call *call, const Side *other, StoreMpiPattern pattern);

/* When that thread came back; 0 if it never left. */
int64_t side_back_ns(const Side *side);
