/* What a view answers with. Every output format follows from the columns. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "analysis/units.h"

typedef enum {
    COLUMN_TEXT, /* this and the next three hold `text`; NULL is unknown */
    COLUMN_FUNCTION,
    COLUMN_NAME, /* whose end says most, as with a file's whole path */
    COLUMN_PATH,
    COLUMN_ID, /* this and the next seven hold `integer`; anything negative is unknown */
    COLUMN_COUNT,
    COLUMN_EVENTS, /* a count that text rounds */
    COLUMN_TIME,
    COLUMN_BYTES,
    COLUMN_FLAG,
    COLUMN_LINE,  /* in the file of the column before it */
    COLUMN_DEPTH, /* as the first column, makes the table a tree, listed depth first */
    COLUMN_SHARE, /* this and the next four hold `real`; NAN is unknown */
    COLUMN_BAR,   /* a share that text also draws */
    COLUMN_MARGIN,
    COLUMN_RATIO,
    COLUMN_NUMBER, /* of any sign and size, which the program gave */
} ColumnType;

typedef struct {
    const char *name; /* NULL ends a list of columns */
    ColumnType type;
    const char *heading; /* NULL if text leaves the column out */
    bool optional;       /* text leaves it out where there is no room */
    bool shows_zero;     /* a time of 0 was measured, so text gives it rather than a dash */
    bool marks_unknown;  /* text gives a dash for an unknown cell, rather than nothing */
} Column;

typedef union {
    const char *text;
    int64_t integer;
    double real;
} Cell;

/* Its strings are the result's, or kept in `strings`. */
typedef struct {
    const char *view;
    const Column *columns;
    unsigned column_count;
    GArray *rows;
    GPtrArray *warnings; /* of strings: what to know before trusting the rows */
    GPtrArray *notes;    /* of strings: remarks for the reader of a text */
    GPtrArray *details;  /* of strings: lines for a text to show as they are, below the rows */
    GStringChunk *strings;
    Column *own_columns; /* NULL until table_set_columns or table_set_unit */
    /* What a view with a text of its own draws that from, or NULL. */
    void *model;
    GDestroyNotify free_model;
} Table;

Table *table_new(const char *view, const Column *columns);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* Appends a row, from one initializer of a Cell for each column. */
#define TABLE_ADD(table, ...)                                                                      \
    table_add(table, (Cell[]){__VA_ARGS__}, sizeof((Cell[]){__VA_ARGS__}) / sizeof(Cell))
void table_add(Table *table, const Cell *cells, size_t count);

const Cell *table_row(const Table *table, unsigned row);
bool table_is_tree(const Table *table);
bool column_holds_text(const Column *column);
bool column_holds_real(const Column *column);
bool cell_is_unknown(const Column *column, Cell cell);

/* Moves `text`, which may be NULL, into the table's strings. */
const char *table_keep(Table *table, char *text);

/* Copies `columns`, with their names and headings, into a table that has no rows yet. */
void table_set_columns(Table *table, const Column *columns);

/* Says that the table's time columns hold amounts of `unit`: self_ns becomes self_bytes,
 * say, and shows as bytes. */
void table_set_unit(Table *table, Unit unit);

/* By two integer columns, greatest first. Equal rows keep their order. */
void table_sort(Table *table, const char *column, const char *then);

/* Appends to warnings or notes. */
void messages_add(GPtrArray *messages, const char *format, ...) G_GNUC_PRINTF(2, 3);
