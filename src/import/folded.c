#include "import/folded.h"

#include <math.h>

#include "import/folded_weights.h"
#include "import/named_stacks.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t\v\f"
#define MOST_QUOTED 40
#define MOST_LINES 50000000
#define LINE_FORM "A line is frames joined by semicolons, a space and a weight: main;parse 12"

typedef struct {
    uint32_t location_id;
    bool is_in_kernel;
} Frame;

typedef struct {
    const ImportOptions *options;
    NamedStacks *stacks;
    GStringChunk *strings;
    GHashTable *frames[2]; /* text -> Frame, for what the program and what the kernel calls */
    GRegex *place, *address;
    GArray *lines; /* of FoldedLine */
    size_t line_number;
    /* Of the lines with a weight, those with another number before it, and the first such. */
    size_t weighed_lines, double_lines, first_double_line;
} Reader;

bool folded_is_utf16(Span content)
{
    Cursor cursor = {content};
    uint64_t mark = cursor_unsigned(&cursor, 2);
    return mark == 0xfeff || mark == 0xfffe;
}

static char *keep_group(Reader *reader, const GMatchInfo *match, int group)
{
    g_autofree char *text = g_match_info_fetch(match, group);
    return text && *text ? g_string_chunk_insert_const(reader->strings, text) : NULL;
}

/* Takes off flamegraph.pl's mark for a kind of code, as in "read_[k]", and gives its letter. */
static char take_mark(char *name)
{
    size_t length = strlen(name);
    char *mark = name + length - MIN(length, strlen("_[k]"));
    if (mark == name || !g_str_has_prefix(mark, "_[") || !strchr("kjiw01", mark[2]) ||
        mark[3] != ']')
        return '\0';
    *mark = '\0';
    return mark[2];
}

static Frame read_frame(Reader *reader, const char *text, bool is_called_by_kernel)
{
    uint32_t stand_in = named_stacks_stand_in(reader->stacks, text);
    if (stand_in)
        return (Frame){stand_in, g_str_equal(text, STORE_KERNEL)};
    char *name = g_string_chunk_insert(reader->strings, *text ? text : "[unknown]");
    bool is_in_kernel = take_mark(name) == 'k' || is_called_by_kernel;
    StoreModule module = {.name = is_in_kernel ? STORE_KERNEL : STACKS_NO_MODULE,
                          .names = is_in_kernel ? "kallsyms" : "symbols"};
    StoreFrame frame = {.function = name};
    g_autoptr(GMatchInfo) place = NULL, address = NULL;
    if (g_regex_match(reader->place, name, 0, &place)) {
        const char *line = keep_group(reader, place, 3);
        frame.function = keep_group(reader, place, 1);
        frame.file = frame.function_file = keep_group(reader, place, 2);
        frame.line = line ? (uint32_t)g_ascii_strtoull(line, NULL, 10) : 0;
    } else if (g_regex_match(reader->address, name, 0, &address)) {
        frame.unnamed = true;
        module.name = keep_group(reader, address, 1) ?: module.name;
        module.remedy = "fold the stacks again where the program's symbols are at hand.";
    }
    uint32_t module_id = named_stacks_module(reader->stacks, module);
    return (Frame){named_stacks_location(reader->stacks, module_id, 0, &frame, 1), is_in_kernel};
}

static Frame find_frame(Reader *reader, const char *text, bool is_called_by_kernel)
{
    GHashTable *frames = reader->frames[is_called_by_kernel];
    const Frame *known = g_hash_table_lookup(frames, text);
    if (known)
        return *known;
    Frame frame = read_frame(reader, text, is_called_by_kernel);
    g_hash_table_insert(frames, g_strdup(text), g_memdup2(&frame, sizeof frame));
    return frame;
}

/* Dwell's export marks the kernel's frames only by the stand-in before them, and others only
 * one by one. The result has both. */
static uint32_t read_stack(Reader *reader, char *text)
{
    NamedStacks *stacks = reader->stacks;
    uint32_t stack_id = 0;
    bool is_in_kernel = false, is_past_stand_in = false;
    while (text && !named_stacks_excess(stacks)) {
        const char *name = g_strstrip(strsep(&text, ";"));
        if (!*name && (!text || !stack_id))
            continue;
        Frame frame = find_frame(reader, name, is_past_stand_in);
        is_past_stand_in |= g_str_equal(name, STORE_KERNEL);
        if (frame.is_in_kernel && !is_in_kernel && !is_past_stand_in)
            stack_id =
                named_stacks_call(stacks, stack_id, named_stacks_stand_in(stacks, STORE_KERNEL));
        is_in_kernel = frame.is_in_kernel;
        stack_id = named_stacks_call(stacks, stack_id, frame.location_id);
    }
    return stack_id ?: named_stacks_call(stacks, 0, named_stacks_stand_in(stacks, STORE_NO_STACK));
}

static bool parse_number(const char *word, double *number)
{
    char *end = NULL;
    *number = g_ascii_strtod(word, &end);
    return end != word && !*end && !word[strspn(word, "0123456789.eE+-")] && isfinite(*number);
}

static char *last_word(char *text)
{
    char *word = text + strlen(text);
    while (word > text && !strchr(BLANKS, word[-1]))
        word--;
    return word;
}

static bool refuse_weight(const Reader *reader, const char *word, GError **error)
{
    g_autofree char *start = g_strndup(word, MOST_QUOTED);
    g_autofree char *quoted = g_strescape(start, NULL);
    if (strchr(word, ',') && !word[strspn(word, "0123456789.,")])
        return stacks_refuse(reader->options, error,
                             "line %zu: the comma in '%s' could mark decimals or thousands.\n"
                             "Write weights as in 1234.5.",
                             reader->line_number, quoted);
    return stacks_refuse(reader->options, error,
                         "line %zu ends in '%s', which is no weight of 0 or more.\n" LINE_FORM,
                         reader->line_number, quoted);
}

static void note_second_number(Reader *reader, char *stack)
{
    const char *word = last_word(stack);
    double number = 0;
    reader->weighed_lines++;
    if (word > stack && parse_number(word, &number) && reader->double_lines++ == 0)
        reader->first_double_line = reader->line_number;
}

static bool read_line(Reader *reader, char *text, GError **error)
{
    if (!*g_strchomp(text))
        return true;
    char *word = last_word(text);
    FoldedLine line = {0};
    bool has_weight = parse_number(word, &line.weight) && line.weight >= 0;
    if (text[0] == '#' && (!has_weight || g_ascii_isspace(text[1])))
        return true;
    if (!has_weight)
        return refuse_weight(reader, word, error);
    if (word == text)
        return stacks_refuse(reader->options, error,
                             "line %zu has a weight but no stack.\n" LINE_FORM,
                             reader->line_number);
    word[-1] = '\0';
    note_second_number(reader, g_strchomp(text));
    if (line.weight > 0) {
        line.stack_id = read_stack(reader, text);
        g_array_append_val(reader->lines, line);
    }
    const char *excess = reader->lines->len > MOST_LINES ? "over 50 million stacks"
                                                         : named_stacks_excess(reader->stacks);
    return !excess || stacks_refuse(reader->options, error, "line %zu passes a limit: %s.",
                                    reader->line_number, excess);
}

/* Files that were joined may each have brought their own encoding, and mark of it. */
static bool decode_line(Reader *reader, const char *bytes, size_t length, GError **error)
{
    if (memchr(bytes, '\0', length))
        return stacks_refuse(reader->options, error, "line %zu has a zero byte, so it is no text.",
                             reader->line_number);
    g_autofree char *text =
        g_utf8_validate_len(bytes, length, NULL)
            ? g_strndup(bytes, length)
            : g_convert(bytes, (gssize)length, "UTF-8", "LATIN1", NULL, NULL, error);
    size_t skipped = text && g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    return text && read_line(reader, text + skipped, error);
}

static bool read_lines(Reader *reader, const char *text, size_t size, GError **error)
{
    char ending = memchr(text, '\n', size) ? '\n' : '\r';
    for (size_t start = 0; start < size;) {
        const char *end = memchr(text + start, ending, size - start) ?: text + size;
        size_t length = (size_t)(end - text) - start;
        reader->line_number++;
        if (length > 0 && !decode_line(reader, text + start, length, error))
            return false;
        start += length + 1;
    }
    return reader->lines->len > 0 ||
           stacks_refuse(reader->options, error, "no stack in it has any weight.\n" LINE_FORM);
}

/* A name may end in a number, but hardly the last one of every line. */
static bool check_double_lines(const Reader *reader, StoreWriter *writer, GError **error)
{
    if (reader->double_lines == 0 || reader->options->format)
        return true;
    if (reader->double_lines == reader->weighed_lines)
        return stacks_refuse(
            reader->options, error,
            "line %zu, like every other, ends in two counts, as in a differential file.\n"
            "Import each side by itself, and compare them with `dwell diff`. If the first number "
            "is part of the name, add --format folded.",
            reader->first_double_line);
    g_autofree char *message =
        g_strdup_printf("Line %zu of the folded file ends in two numbers. There, and in any line "
                        "like it, the first was taken as part of the function's name.",
                        reader->first_double_line);
    store_writer_put_warning(writer, "two-counts", message);
    return true;
}

static bool import_text(Reader *reader, const char *text, size_t size, StoreWriter *writer,
                        GError **error)
{
    StoreRun run = import_run(reader->options, "folded");
    if (!read_lines(reader, text, size, error) || !check_double_lines(reader, writer, error) ||
        !folded_write_weights(reader->lines, reader->options, &run, writer, error))
        return false;
    named_stacks_write(reader->stacks, writer);
    named_stacks_finish(reader->stacks, run, writer);
    return true;
}

bool folded_import(Span content, const ImportOptions *options, StoreWriter *writer, GError **error)
{
    const char *text = (const char *)content.bytes;
    size_t size = content.size;
    g_autofree char *converted = NULL;
    if (folded_is_utf16(content) &&
        !(text = converted = g_convert(text, (gssize)size, "UTF-8", "UTF-16", NULL, &size, NULL)))
        return stacks_refuse(options, error, "it begins as UTF-16, but is damaged or cut short.");

    g_autoptr(NamedStacks) stacks = named_stacks_new();
    g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 16);
    g_autoptr(GHashTable) frames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) kernel = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(FoldedLine));
    /* py-spy's "parse (app/read.py:12)", where the line may be left out. */
    g_autoptr(GRegex) place = g_regex_new(
        "^([^ ]++) \\(([^():]++(?:(?=:)|(?<=\\.py)))(?::(\\d{1,9}))?\\)$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) address =
        g_regex_new("^(?:\\[unknown\\]|(?:(\\S{1,255})\\+)?0x[0-9a-f]++)$", G_REGEX_RAW, 0, NULL);
    Reader reader = {options, stacks, strings, {frames, kernel}, place, address, lines};
    return import_text(&reader, text, size, writer, error);
}
