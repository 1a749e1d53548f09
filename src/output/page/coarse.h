/* Keeps a table of timed sums within a bound, by adding up rows that are close in time. */
#pragma once

#include "output/page/page.h"

#define PIECE_SUMS 4

/* Pieces are added up only if they agree in `owner`, `stack`, `bin` and `cause`. */
typedef struct {
    int64_t start_ns;
    int64_t end_ns;
    uint32_t owner; /* a thread, a process or a node */
    uint32_t stack; /* or an MPI site */
    uint8_t bin;
    uint32_t cause; /* of a wait: the late site */
    bool is_wanted; /* by the filters that the page opens with; these have a bound of their own */
    int64_t sums[PIECE_SUMS];
    int64_t peak;
} Piece;

typedef struct Coarsener Coarsener;
void coarsener_add(Coarsener *coarsener, const Piece *piece);

typedef struct {
    const char *name;
    const char *columns;
    size_t most_rows; /* but each kind of piece gets one */
    /* Adds all the pieces, best with those of one kind in order of time. It is called twice. */
    bool (*read)(const Page *page, Coarsener *coarsener, const void *input, GError **error);
    void (*write)(PageTable *table, const Piece *piece);
    const void *input;
} CoarseTable;

/* Makes the table. The value "NAMEGrain" tells over how long a time the unwanted pieces, and the
 * wanted ones, were added up: 0 where they were not. */
bool page_coarsen(Page *page, const CoarseTable *coarse, GError **error);
