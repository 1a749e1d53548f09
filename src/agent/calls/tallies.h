/* Each thread's counts. A thread finds a tally through an index of its own, and adds to it with one
 * instruction, so neither another thread nor a signal handler can come between.
 *
 * The index is only a cache. A pair that it misses gets a further tally, and the recorder adds them
 * up. That is why nothing here takes a lock, and all of it may be interrupted and entered again. */
#pragma once

#include "wire/tally_index.h"

#ifndef __ASSEMBLER__

#include "agent/agent.h"

/* Set while the agent calls a library for its own sake. It keeps only new pairs out. */
extern AGENT_THREAD_LOCAL bool tallies_are_muted;

/* Returns a number that this program keeps through forks; 0 if it cannot count. */
uint32_t tallies_begin(void);

/* Its tallies go to a later thread, once it is quite gone. */
void tallies_end_thread(void);

/* A file has been loaded at these addresses, where another may have been. */
void tallies_forget_callers(uint64_t start, uint64_t end);

/* To learn what counting costs: gives `measure` a function that is counted, but in no result.
 * Signals must be blocked. */
typedef void Rehearsed(uint64_t unused);
uint64_t tallies_rehearse(uint64_t (*measure)(Rehearsed *));
Rehearsed tallies_mock_stub;

/* For stubs: where each thread's word for its index is, from the thread pointer. */
uint64_t tallies_index_distance(void);

/* The routine that stubs call, and what it calls for a pair that is not in the index. */
void tallies_count(void);
void tallies_add(uint64_t return_address, uint64_t probe);

#endif
