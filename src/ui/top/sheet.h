/* A table as the user has arranged it: searched, sorted or folded, with one row selected. The
 * arrangement outlives the table, so the selection stays on its row when new figures come. */
#pragma once

#include "analysis/table.h"

#define SHEET_OWN_ORDER (-1)

typedef struct {
    GString *search;
    int sort_column;
    bool is_reversed;
    unsigned cursor;
    unsigned first_visible;

    const Table *source;
    Table shown;        /* its columns, and the rows that are left, in order */
    GArray *identities; /* of uint64_t, for each of those */
    GHashTable *folded; /* the identities of folded rows */
    uint64_t followed;  /* that of the row which the user went to, or 0 to stay at the top */
} Sheet;

Sheet *sheet_new(void);
void sheet_free(Sheet *sheet);

/* `table` must last until the next call; NULL lets go of it. */
void sheet_load(Sheet *sheet, const Table *table);

/* Call after changing the search or the order. */
void sheet_arrange(Sheet *sheet);

unsigned sheet_length(const Sheet *sheet);
/* NULL if there are no rows. */
const Cell *sheet_selected(const Sheet *sheet);

/* Moves the selection, which from then on follows its row. */
void sheet_move(Sheet *sheet, int64_t rows);
/* Selects the first row, whichever that is from time to time. */
void sheet_rewind(Sheet *sheet);

/* Sorts by the next or the previous column that has a heading. Trees keep their order. */
void sheet_sort_by_next(Sheet *sheet, int step);

/* In a tree, hides or shows what is below the selected row. */
void sheet_toggle_fold(Sheet *sheet);
bool sheet_is_folded(const Sheet *sheet, unsigned row);
