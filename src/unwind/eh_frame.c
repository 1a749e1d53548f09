#include "unwind/eh_frame.h"

#include <dwarf.h>

enum {
    ENCODING_FORMAT = 0x0f,
    ENCODING_BASE = 0x70,
};

static uint64_t read_number(Cursor *cursor, uint8_t encoding)
{
    switch (encoding & ENCODING_FORMAT) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_unsigned(cursor, 8);
    case DW_EH_PE_udata4:
        return cursor_unsigned(cursor, 4);
    case DW_EH_PE_sdata4:
        return (uint64_t)cursor_signed(cursor, 4);
    case DW_EH_PE_udata2:
        return cursor_unsigned(cursor, 2);
    case DW_EH_PE_sdata2:
        return (uint64_t)cursor_signed(cursor, 2);
    case DW_EH_PE_uleb128:
        return cursor_uleb(cursor);
    case DW_EH_PE_sleb128:
        return cursor_sleb(cursor);
    default:
        cursor_fail(cursor);
        return 0;
    }
}

uint64_t eh_frame_read_pointer(Cursor *cursor, uint8_t encoding)
{
    uint64_t here = cursor->rest.address;
    uint64_t number = read_number(cursor, encoding);
    if ((encoding & ENCODING_BASE) == DW_EH_PE_pcrel)
        return here + number;
    if ((encoding & ENCODING_BASE) != DW_EH_PE_absptr)
        cursor_fail(cursor);
    return number;
}

/* Takes one length-prefixed entry off `entries`. */
static Cursor take_entry(Cursor *entries)
{
    uint64_t length = cursor_unsigned(entries, 4);
    if (length == UINT32_MAX)
        length = cursor_unsigned(entries, 8);
    return cursor_split(entries, length);
}

/* Spells out the size of a plain pointer, so that no later reader needs to know the file's. */
static uint8_t sized(uint8_t encoding, bool is_32_bit)
{
    bool is_plain = (encoding & ENCODING_FORMAT) == DW_EH_PE_absptr;
    bool is_distance = (encoding & ENCODING_BASE) == DW_EH_PE_pcrel;
    if (!is_32_bit || !is_plain)
        return encoding;
    return encoding | (is_distance ? DW_EH_PE_sdata4 : DW_EH_PE_udata4);
}

static void read_augmentation(Cursor letters, Cursor *entry, bool is_32_bit, EhFunction *out)
{
    uint8_t letter = cursor_byte(&letters);
    if (letter == '\0')
        return;
    if (letter != 'z') {
        cursor_fail(entry);
        return;
    }
    out->has_augmentation_data = true;
    Cursor data = cursor_split(entry, cursor_uleb(entry));
    while ((letter = cursor_byte(&letters)) != '\0') {
        if (letter == 'R')
            out->pointer_encoding = sized(cursor_byte(&data), is_32_bit);
        else if (letter == 'P')
            read_number(&data, sized(cursor_byte(&data), is_32_bit));
        else if (letter == 'L')
            out->handlers_encoding = sized(cursor_byte(&data), is_32_bit);
        else if (letter == 'S')
            out->is_signal_frame = true;
        else if (letter != 'B' && letter != 'G') /* AArch64's second key and tagged stack */
            cursor_take(&data, data.rest.size);  /* any part of the rest may be this letter's */
    }
    if (data.failed)
        cursor_fail(entry);
}

static bool read_shared_part(Span data, uint64_t address, bool is_32_bit, EhFunction *out)
{
    Cursor entries = cursor_at(data, address);
    Cursor entry = take_entry(&entries);
    if (cursor_unsigned(&entry, 4) != 0)
        return false;
    uint8_t version = cursor_byte(&entry);
    Cursor letters = entry;
    while (cursor_byte(&entry) != '\0')
        continue;
    /* The size of an address, then that of a segment selector. */
    if (version == 4 && cursor_unsigned(&entry, 2) != (is_32_bit ? 4 : 8))
        return false;
    out->code_alignment = cursor_uleb(&entry);
    out->data_alignment = cursor_sleb(&entry);
    out->return_column = version == 1 ? cursor_byte(&entry) : (uint8_t)cursor_uleb(&entry);
    read_augmentation(letters, &entry, is_32_bit, out);
    out->shared_instructions = entry;
    return !entry.failed && (version == 1 || version == 3 || version == 4);
}

static bool read_function(Span data, uint64_t address, bool is_32_bit, EhFunction *out)
{
    *out = (EhFunction){.pointer_encoding = sized(DW_EH_PE_absptr, is_32_bit),
                        .handlers_encoding = DW_EH_PE_omit};
    Cursor entries = cursor_at(data, address);
    Cursor entry = take_entry(&entries);
    uint64_t here = entry.rest.address;
    uint64_t back_to_shared = cursor_unsigned(&entry, 4);
    if (back_to_shared == 0 || !read_shared_part(data, here - back_to_shared, is_32_bit, out))
        return false;
    out->start = eh_frame_read_pointer(&entry, out->pointer_encoding);
    out->end = out->start + read_number(&entry, out->pointer_encoding);
    if (out->has_augmentation_data) {
        Cursor added = cursor_split(&entry, cursor_uleb(&entry));
        Cursor peek = added;
        if (out->handlers_encoding != DW_EH_PE_omit && read_number(&peek, out->handlers_encoding))
            out->handlers = eh_frame_read_pointer(&added, out->handlers_encoding);
    }
    out->instructions = entry;
    return !entry.failed;
}

EhFrame eh_frame_from_header(Span data, uint64_t header, bool is_32_bit)
{
    Cursor cursor = cursor_at(data, header);
    uint8_t version = cursor_byte(&cursor);
    uint8_t section_encoding = cursor_byte(&cursor);
    uint8_t count_encoding = cursor_byte(&cursor);
    uint8_t index_encoding = cursor_byte(&cursor);
    read_number(&cursor, sized(section_encoding, is_32_bit));
    uint64_t count = read_number(&cursor, sized(count_encoding, is_32_bit));

    if (cursor.failed || version != 1 || index_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        count > cursor.rest.size / sizeof(EhIndexRow) ||
        (uintptr_t)cursor.rest.bytes % _Alignof(EhIndexRow) != 0)
        return (EhFrame){0};
    return (EhFrame){data, (const EhIndexRow *)cursor.rest.bytes, count, header, is_32_bit};
}

size_t eh_frame_list(Span section, EhIndexRow *rows, size_t capacity, bool is_32_bit)
{
    size_t count = 0;
    for (Cursor entries = {.rest = section}; entries.rest.size > 0; take_entry(&entries)) {
        EhFunction function;
        if (!read_function(section, entries.rest.address, is_32_bit, &function) ||
            function.start == function.end)
            continue;
        if (count < capacity)
            rows[count] = (EhIndexRow){(int32_t)(function.start - section.address),
                                       (int32_t)(entries.rest.address - section.address)};
        count++;
    }
    return count;
}

/* How many functions start at or before `address`. */
static size_t count_up_to(const EhFrame *frame, uint64_t address)
{
    int64_t wanted = (int64_t)(address - frame->index_base);
    size_t low = 0;
    for (size_t high = frame->index_size; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (frame->index[middle].function <= wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool read_row(const EhFrame *frame, size_t row, EhFunction *out)
{
    return row < frame->index_size &&
           read_function(frame->data, frame->index_base + (uint64_t)frame->index[row].entry,
                         frame->is_32_bit, out);
}

bool eh_frame_preceding(const EhFrame *frame, uint64_t address, EhFunction *out)
{
    return read_row(frame, count_up_to(frame, address) - 1, out);
}

bool eh_frame_find(const EhFrame *frame, uint64_t address, EhFunction *out)
{
    return eh_frame_preceding(frame, address, out) && address >= out->start && address < out->end;
}

void eh_frame_gap(const EhFrame *frame, uint64_t address, uint64_t *start, uint64_t *end)
{
    size_t next = count_up_to(frame, address);
    EhFunction neighbour;
    *start = read_row(frame, next - 1, &neighbour) ? neighbour.end : 0;
    *end = read_row(frame, next, &neighbour) ? neighbour.start : UINT64_MAX;
}
