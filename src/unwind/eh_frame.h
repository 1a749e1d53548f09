/* Finds a function's entry in .eh_frame. All addresses are link-time ones. Async-signal-safe. */
#pragma once

#include "unwind/cursor.h"

/* As in .eh_frame_hdr: both are offsets from EhFrame.index_base. */
typedef struct {
    int32_t function;
    int32_t entry;
} EhIndexRow;

typedef struct {
    Span data; /* holds .eh_frame, and perhaps more */
    const EhIndexRow *index;
    size_t index_size;
    uint64_t index_base;
    bool is_32_bit;
} EhFrame;

/* One function's entry (an FDE), joined with the part that it shares with others (its CIE). */
typedef struct {
    uint64_t start;
    uint64_t end;
    uint64_t handlers; /* the address of its table of exception handlers (its LSDA), or 0 */
    uint64_t code_alignment;
    uint64_t data_alignment;
    uint8_t return_column; /* the register that stands for the return address */
    uint8_t pointer_encoding;
    uint8_t handlers_encoding;
    bool has_augmentation_data;
    bool is_signal_frame;
    Cursor shared_instructions;
    Cursor instructions;
} EhFunction;

/* Uses the linker's index, which lies at `header` in `data`. Empty if that is unusable. */
EhFrame eh_frame_from_header(Span data, uint64_t header, bool is_32_bit);

/* For a file without such an index: lists the functions of the .eh_frame `section`, unsorted and
 * relative to its start. Fills at most `capacity` rows, and returns how many there are. */
size_t eh_frame_list(Span section, EhIndexRow *rows, size_t capacity, bool is_32_bit);

/* The last function that starts at or before `address`; and the same, if it holds `address`. */
bool eh_frame_preceding(const EhFrame *frame, uint64_t address, EhFunction *out);
bool eh_frame_find(const EhFrame *frame, uint64_t address, EhFunction *out);

/* The range around `address` that no function's entry covers, for an address that none does. */
void eh_frame_gap(const EhFrame *frame, uint64_t address, uint64_t *start, uint64_t *end);

uint64_t eh_frame_read_pointer(Cursor *cursor, uint8_t encoding);
