/* What the views, the findings and the summary say alike about code. The caller frees strings. */
#pragma once

#include "analysis/code/profile.h"
#include "analysis/table.h"

/* "0x12e0" */
Figure code_address(uint64_t address);

Cell code_address_cell(Table *table, uint64_t address);

/* A loop goes by the address of its head. Unknown for loop 0. */
Cell code_loop_cell(Table *table, const CodeRoutine *routine, uint32_t loop_id);

/* "step (solver.c:41)", or without a line just the function. */
char *code_frame_phrase(const Result *result, ResultFrame frame);

/* "solver.c:41-47", or without lines the address of its head. */
char *code_loop_place(const Result *result, const CodeRoutine *routine, const CodeLoop *loop);

/* "scalar", "256-bit"; NULL for none. */
const char *code_width_phrase(StoreWidth width);

/* Its greatest parts: "71% scalar float, 24% memory". `whole` may exceed what the mix has. */
char *code_mix_phrase(const CodeMix *mix, int64_t whole);

/* Why the result has no instructions of a function, or for 0 of any, and the way out. */
char *code_explain_absence(const Result *result, uint32_t function_id);

/* Says that the figures are estimates, where they are. */
void code_note_skid(const CodeProfile *profile, Table *table);

/* Warns if much of the selection lies in code that was not stored. All must have been weighed. */
void code_warn_of_gaps(const CodeProfile *profile, Table *table);

/* The columns for a CodeMix's widths, and their cells. */
#define CODE_WIDTH_COLUMNS                                                                         \
    {"x87_ns", COLUMN_TIME}, {"scalar_ns", COLUMN_TIME}, {"v128_ns", COLUMN_TIME},                 \
        {"v256_ns", COLUMN_TIME}, {"v512_ns", COLUMN_TIME},                                        \
    {                                                                                              \
        "scalable_ns", COLUMN_TIME                                                                 \
    }
#define CODE_WIDTH_CELLS(widths)                                                                   \
    {.integer = (widths)[STORE_WIDTH_X87]}, {.integer = (widths)[STORE_WIDTH_SCALAR]},             \
        {.integer = (widths)[STORE_WIDTH_128]}, {.integer = (widths)[STORE_WIDTH_256]},            \
        {.integer = (widths)[STORE_WIDTH_512]},                                                    \
    {                                                                                              \
        .integer = (widths)[STORE_WIDTH_SCALABLE]                                                  \
    }
