/* Reads ELF notes. Async-signal-safe. */
#pragma once

#include "unwind/cursor.h"

/* The content of the first such note, or nothing. `owner` is padded with zeros to four bytes, and
 * `alignment` is that of the segment or section. */
static inline Span notes_find(Span notes, uint64_t alignment, const char owner[4], uint32_t type)
{
    /* The ELF specification pads to eight bytes in every 64-bit file, but linkers do not. */
    size_t padding_mask = alignment == 8 ? 7 : 3;
    for (Cursor cursor = {.rest = notes}; cursor.rest.size > 0;) {
        uint64_t name_size = cursor_unsigned(&cursor, 4);
        uint64_t size = cursor_unsigned(&cursor, 4);
        bool has_type = cursor_unsigned(&cursor, 4) == type;
        Span name = cursor_split(&cursor, name_size).rest;
        cursor_take(&cursor, (cursor.rest.size - notes.size) & padding_mask);
        Span content = cursor_split(&cursor, size).rest;
        if (has_type && name.size == 4 && __builtin_memcmp(name.bytes, owner, 4) == 0)
            return content;
        cursor_take(&cursor, (cursor.rest.size - notes.size) & padding_mask);
    }
    return (Span){0};
}
