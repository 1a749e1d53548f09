#include "symbols/jit/perf_map.h"

static char peek(const Cursor *cursor, size_t ahead)
{
    return ahead < cursor->rest.size ? (char)cursor->rest.bytes[ahead] : '\0';
}

static void skip_blanks(Cursor *cursor)
{
    while (g_ascii_isspace(peek(cursor, 0)))
        cursor_take(cursor, 1);
}

static uint64_t take_number(Cursor *cursor)
{
    skip_blanks(cursor);
    if (peek(cursor, 0) == '0' && g_ascii_tolower(peek(cursor, 1)) == 'x')
        cursor_take(cursor, 2);
    uint64_t number = 0;
    size_t digits = 0;
    for (; g_ascii_isxdigit(peek(cursor, 0)) && number >> 60 == 0; digits++)
        number = number << 4 | (uint64_t)g_ascii_xdigit_value((char)cursor_byte(cursor));
    if (digits == 0 || !g_ascii_isspace(peek(cursor, 0)))
        cursor_fail(cursor);
    return number;
}

static void read_line(PerfMapReader *reader, Cursor line)
{
    while (line.rest.size > 0 && g_ascii_isspace(peek(&line, line.rest.size - 1)))
        line.rest.size--;
    if (line.rest.size == 0)
        return;
    JitEntry entry = {.time_ns = reader->time_ns, .reading = reader->reading};
    entry.start = take_number(&line);
    entry.size = take_number(&line);
    skip_blanks(&line);
    if (line.failed) {
        reader->bad_lines++;
        return;
    }
    JitHistory *history = reader->history;
    const char *name =
        jit_history_keep_text(history, (const char *)line.rest.bytes, line.rest.size);
    entry.code = jit_history_keep_code(history, (JitCode){.name = name});
    jit_history_add(history, entry);
}

size_t perf_map_read(PerfMapReader *reader, Span bytes, bool is_end)
{
    Cursor cursor = {.rest = bytes};
    while (cursor.rest.size > 0) {
        const uint8_t *newline = memchr(cursor.rest.bytes, '\n', cursor.rest.size);
        if (!newline && !is_end && cursor.rest.size < 2 * (size_t)JIT_NAME_LIMIT)
            break;
        Cursor line = cursor_split(&cursor, newline ? (size_t)(newline - cursor.rest.bytes) + 1
                                                    : cursor.rest.size);
        if (!reader->is_in_long_line && jit_history_count(reader->history) < JIT_ENTRY_LIMIT)
            read_line(reader, line);
        reader->is_in_long_line = !newline;
    }
    return bytes.size - cursor.rest.size;
}
