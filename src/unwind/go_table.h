/* The table of functions that every Go program carries for its own runtime, stripped or not: the
 * pclntab, as Go 1.18 and later write it. Addresses are link-time ones. Nothing here allocates. */
#pragma once

#include "unwind/cursor.h"

typedef enum {
    GO_TABLE_NONE,
    GO_TABLE_OLD, /* from before Go 1.18, and not read */
    GO_TABLE_1_18,
    GO_TABLE_1_20,
} GoTableFormat;

typedef struct GoTable {
    GoTableFormat format;
    uint8_t word_size;
    uint8_t instruction_unit;
    uint64_t function_count;
    Span names, units, files, values, functions;

    /* The table counts from these two, which only the runtime's record of the module gives. */
    uint64_t text;
    Span function_data;
} GoTable;

typedef struct {
    uint64_t index;
    uint64_t start;
    uint64_t end; /* where the next one starts */
    const char *name;
    unsigned line; /* of its definition; 0 before Go 1.20 */
    bool is_outermost;
    bool switches_stacks; /* or otherwise moves the stack pointer as no table can tell */

    uint32_t depths, files, lines, inlinings; /* offsets in `values` */
    uint32_t first_file;
    uint32_t inline_tree;
} GoFunction;

typedef struct {
    const char *name;
    unsigned line;      /* as in GoFunction */
    uint64_t call_site; /* an address whose place, and inlining, are those of the call */
} GoInlined;

/* What starts at the first of these bytes. */
GoTableFormat go_table_format(Span bytes);

/* Fills in all but the last two fields. */
bool go_table_read(Span bytes, GoTable *out);

bool go_table_function(const GoTable *table, uint64_t index, GoFunction *out);
bool go_table_find(const GoTable *table, uint64_t address, GoFunction *out);

/* How many bytes the function has put on the stack by then. */
bool go_function_depth(const GoTable *table, const GoFunction *function, uint64_t address,
                       uint32_t *depth);

/* The innermost source position there: NULL and 0 if it has none. */
const char *go_function_file(const GoTable *table, const GoFunction *function, uint64_t address);
unsigned go_function_line(const GoTable *table, const GoFunction *function, uint64_t address);

/* The innermost function that was inlined there, if any was. */
bool go_function_inlined(const GoTable *table, const GoFunction *function, uint64_t address,
                         GoInlined *out);
