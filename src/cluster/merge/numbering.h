/* Gives the rows of all parts ids from 1. Rows of different parts that have one key share an id.
 * Rows of one part never do, so whatever is unique in a part stays so. */
#pragma once

#include "cluster/merge/part.h"

typedef struct {
    uint64_t first, second;
    const char *text; /* may be NULL; it must outlive the numbering */
} RowKey;

/* The row that stands for all those with an id: the first of the highest quality. */
typedef struct {
    const MergePart *part;
    uint32_t index;
    int quality;
} Exemplar;

typedef struct Numbering Numbering;

Numbering *numbering_new(void);
void numbering_free(Numbering *numbering);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Numbering, numbering_free)

/* A part's rows must come together. */
uint32_t numbering_add(Numbering *numbering, RowKey key, Exemplar row);

uint32_t numbering_last_id(const Numbering *numbering);
const Exemplar *numbering_exemplar(const Numbering *numbering, uint32_t id);
