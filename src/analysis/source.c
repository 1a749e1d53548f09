#include "analysis/source.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/table.h"
#include "store/source_text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Ends the line at `*rest` as compilers do, at LF, CRLF or CR, and returns it. */
static char *take_line(char **rest)
{
    char *line = *rest, *end = line + strcspn(line, "\r\n");
    *rest = end + (end[0] == '\r' && end[1] == '\n') + (end[0] != '\0');
    *end = '\0';
    return line;
}

/* Line by line, so that a wrong byte spoils only its own. Returns whether none was wrong. */
static bool decode_lines(char *text, const char *encoding, GPtrArray *lines)
{
    bool is_utf8 = g_utf8_validate(text, -1, NULL), is_whole = true;
    char *rest = text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    while (*rest) {
        const char *raw = take_line(&rest);
        char *line = is_utf8 || g_str_is_ascii(raw) ? g_strdup(raw)
                     : encoding ? g_convert(raw, -1, "UTF-8", encoding, NULL, NULL, NULL)
                                : NULL;
        is_whole &= line != NULL;
        g_ptr_array_add(lines, line ?: g_utf8_make_valid(raw, -1));
    }
    return is_whole;
}

static const char *module_built_from(const Result *result, uint32_t file_id)
{
    for (uint32_t id = 1; id < result->function_count; id++)
        if (result->functions[id].file_id == file_id)
            return result_module_of(result, id)->path;
    return NULL;
}

static bool is_newer_than_code(const Result *result, uint32_t file_id, const char *path)
{
    g_autoptr(GDateTime) started = g_date_time_new_from_iso8601(result->run.started_at ?: "", NULL);
    return source_text_is_newer(path, module_built_from(result, file_id),
                                started ? g_date_time_to_unix(started) : INT64_MAX);
}

static void warn_of_encoding(SourceFile *file, const char *path, const char *encoding)
{
    if (encoding)
        messages_add(file->warnings,
                     "%s is neither UTF-8 nor %s, so some of its characters cannot be shown. Try "
                     "another --source-encoding.",
                     path, encoding);
    else
        messages_add(file->warnings,
                     "%s is not UTF-8, so some of its characters cannot be shown. Name its "
                     "encoding, as in --source-encoding GBK.",
                     path);
}

/* The tree may have come with a stranger's result, so no link may lead out of it. */
static char *locate_in_trees(char *const *maps, const char *path)
{
    g_autofree char *place = source_options_locate(maps, path);
    g_autofree char *real = place ? realpath(place, NULL) : NULL;
    for (; real && *maps; maps++) {
        g_autofree char *tree = realpath(strchr(*maps, '=') + 1, NULL);
        g_autofree char *inside = tree ? g_build_filename(tree, "/", NULL) : NULL;
        if (tree && (g_str_equal(real, tree) || g_str_has_prefix(real, inside)))
            return g_steal_pointer(&place);
    }
    return NULL;
}

SourceFile *source_file_load(const Selection *selection, uint32_t file_id, GError **error)
{
    const Result *result = selection->result;
    const ResultFile *row = &result->files[file_id];
    g_autofree char *text = NULL;
    if (row->has_text && !(text = result_read_source(result, file_id, error)))
        return NULL;
    SourceFile *file = g_new(SourceFile, 1);
    *file = (SourceFile){g_ptr_array_new_with_free_func(g_free),
                         g_ptr_array_new_with_free_func(g_free)};

    g_autofree char *moved_to =
        file_id ? locate_in_trees(selection->sources.maps, row->path) : NULL;
    g_autofree char *moved_text = moved_to ? source_text_read(moved_to) : NULL;
    bool is_other = moved_text && g_strcmp0(moved_text, text) != 0;
    const char *path = is_other ? moved_to : row->path;
    if (moved_to && !moved_text)
        messages_add(file->warnings,
                     "%s cannot be read as text: it is empty, over 16 MiB, binary, "
                     "UTF-16 or not yours to read.",
                     moved_to);
    if (is_other && text && !row->newer_than_code)
        messages_add(file->warnings,
                     "%s differs from the file that was there at the recording, so it may not "
                     "match the line numbers. Leave out --source-map to see that one.",
                     path);
    else if (is_other ? is_newer_than_code(result, file_id, path) : row->newer_than_code)
        messages_add(file->warnings,
                     "%s is newer than the code built from it, so the source shown may not match "
                     "the line numbers. Rebuild, and record again.",
                     path);

    char *shown = is_other ? moved_text : text;
    if (shown && !decode_lines(shown, selection->sources.encoding, file->lines))
        warn_of_encoding(file, path, selection->sources.encoding);
    return file;
}

void source_file_free(SourceFile *file)
{
    g_ptr_array_unref(file->lines);
    g_ptr_array_unref(file->warnings);
    g_free(file);
}
