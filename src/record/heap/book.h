/* Turns one process's sums into rows: adds up its threads' sites by stack, and puts what changed.
 */
#pragma once

#include "record/agent/agent_records.h"
#include "record/heap/origins.h"
#include "record/heap/pools.h"

/* What all books share. */
typedef struct {
    AgentRecords *records;
    HeapPools pools;
    Origins *origins;
} HeapLibrary;

typedef struct HeapBook HeapBook;

/* NULL if `ref` is no chunk. */
HeapBook *heap_book_new(HeapLibrary *library, WireHeapRef ref, const Process *process);
void heap_book_free(HeapBook *book);

/* Once the process is gone and its last rows are put. */
void heap_book_discard(HeapBook *book);

const WireHeapBook *heap_book_shared(const HeapBook *book);

/* The bytes in blocks and mappings now. */
int64_t heap_book_level(HeapBook *book);

/* Whether any block, as opposed to a mapping, has been seen. */
bool heap_book_has_blocks(HeapBook *book);

/* Finds the stacks of at most `*effort` new sites, and subtracts those. A stack in a module that
 * has yet to be announced is left for later, unless this is the `last` chance. */
void heap_book_read_stacks(HeapBook *book, size_t *effort, bool last);

typedef struct {
    int64_t peak_bytes; /* the sum of the sites' */
    bool peak_is_now;
    size_t rows_put;
} HeapTotals;

/* Puts the sites and sizes that have changed in the profile's batch. */
HeapTotals heap_book_put_rows(HeapBook *book);
