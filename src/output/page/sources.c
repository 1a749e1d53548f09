/* The source files, with the text of those that have time. */
#include <string.h>

#include "analysis/source.h"
#include "output/page/parts.h"
#include "output/text.h"

#define LEFT_OUT "The page leaves out this file's text, since no time is spent in it."

/* Tabs stay, and form feeds go. Other control characters are spelled out. */
static void append_line(GString *listing, const char *line)
{
    for (const char *rest = line; *rest;) {
        size_t length = strcspn(rest, "\t\f");
        g_autofree char *raw = g_strndup(rest, length);
        g_autofree char *safe = text_escape(raw);
        g_string_append(listing, safe);
        if (rest[length] == '\t')
            g_string_append_c(listing, '\t');
        rest += length + (rest[length] != '\0');
    }
}

/* Null if it has no lines. */
static json_t *text_of(const SourceFile *source)
{
    g_autoptr(GString) listing = g_string_new(NULL);
    for (unsigned i = 0; i < source->lines->len; i++)
        append_line(i ? g_string_append_c(listing, '\n') : listing, source->lines->pdata[i]);
    return source->lines->len ? json_string_nocheck(listing->str) : json_null();
}

static json_t *value_of_file(const Page *page, uint32_t id, GError **error)
{
    const ResultFile *row = &page->result->files[id];
    if (!row->has_text && !page->file_has_time[id])
        return json_pack("{so sn s[s]}", "path", page_text(row->path ?: ""), "text", "warnings",
                         LEFT_OUT);
    g_autoptr(SourceFile) source = source_file_load(page->whole_run, id, error);
    if (!source)
        return NULL;
    return json_pack("{so so so}", "path", page_text(row->path ?: ""), "text", text_of(source),
                     "warnings", page_messages(source->warnings));
}

bool page_add_sources(Page *page, GError **error)
{
    json_t *files = json_array();
    page_put(page, "files", files);
    for (uint32_t id = 0; id < page->result->file_count; id++)
        if (json_array_append_new(files, value_of_file(page, id, error)) != 0)
            return false;
    return true;
}
