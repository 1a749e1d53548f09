/* The waits that never ended, and the deadlocks among them. */
#pragma once

#include "store/reader.h"

typedef struct {
    StoreWait wait;
    unsigned cycle; /* the deadlock that it is part of, counted from 1; or 0 */
} StuckThread;

/* The StuckThreads of the whole run: each cycle in its order, then the rest, longest wait first.
 * Reads only the end of the timeline. NULL if that is damaged. */
GArray *hang_find_stuck(const Result *result, GError **error);

/* Whether the program was stopped from outside, or left behind, rather than exiting by itself. */
bool hang_was_cut_short(const Result *result);

/* "teller (412) waits for ledger_lock, held by auditor (413)" */
char *hang_describe_wait(const Result *result, const StoreWait *wait);

/* "main > run > transfer (bank.c:41)", without start-up code. */
char *hang_describe_stack(const Result *result, uint32_t stack_id, unsigned most_frames);

/* Appends a sentence for each of the first few deadlocks, with its threads' stacks. */
void hang_describe_deadlocks(const Result *result, const GArray *stuck, GPtrArray *messages);
