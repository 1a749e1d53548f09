/* What the program is made of: modules, source files, functions, and the tree of stacks. */
#include <string.h>

#include "analysis/callers.h"
#include "analysis/source.h"
#include "output/page/parts.h"
#include "output/text.h"

static void add_modules(Page *page)
{
    json_t *modules = json_array();
    for (uint32_t id = 0; id < page->result->module_count; id++) {
        const StoreModule *module = &page->result->modules[id];
        json_array_append_new(
            modules,
            json_pack("{so so so so sb}", "name", page_text(id ? module->name : ""), "path",
                      page_text(module->path), "names", page_text(module->names), "remedy",
                      page_text(module->remedy), "isKernel", id && store_module_is_kernel(module)));
    }
    page_put(page, "modules", modules);
}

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

static bool add_files(Page *page, GError **error)
{
    json_t *files = json_array();
    page_put(page, "files", files);
    for (uint32_t id = 0; id < page->result->file_count; id++) {
        g_autoptr(SourceFile) source = source_file_load(page->whole_run, id, error);
        if (!source)
            return false;
        json_array_append_new(
            files, json_pack("{so so so}", "path", page_text(page->result->files[id].path ?: ""),
                             "text", text_of(source), "warnings", page_messages(source->warnings)));
    }
    return true;
}

static void add_functions(Page *page)
{
    json_t *names = json_array(), *signatures = json_array();
    PageTable *table = page_table(page, "functions", "module file line unnamed");
    for (uint32_t id = 0; id < page->result->function_count; id++) {
        const ResultFunction *function = &page->result->functions[id];
        json_array_append_new(names, page_text(id ? function->name : STORE_NO_STACK));
        json_array_append_new(signatures, page_text(function->signature));
        PAGE_ROW(table, function->module_id, function->file_id, function->line, function->unnamed);
    }
    page_put(page, "functionNames", names);
    page_put(page, "signatures", signatures);
}

static void add_frames(Page *page)
{
    const Result *result = page->result;
    PageTable *frames = page_table(page, "frames", "fn file line library");
    for (uint32_t id = 0; id < result->frame_count; id++) {
        ResultFrame frame = result->frames[id];
        PAGE_ROW(frames, frame.function_id, frame.file_id, frame.line,
                 id && frame_is_library(result, id));
    }
    PageTable *locations = page_table(page, "locations", "+first +last");
    for (uint32_t id = 0; id < result->location_count; id++)
        PAGE_ROW(locations, result->locations[id].first_frame, result->locations[id].last_frame);
}

static void add_stacks(Page *page)
{
    const Result *result = page->result;
    g_autofree ResultStack *ordered = g_new(ResultStack, result->stack_count);
    for (uint32_t id = 0; id < result->stack_count; id++)
        ordered[page->stack_ids[id]] = (ResultStack){page->stack_ids[result->stacks[id].parent_id],
                                                     result->stacks[id].location_id};
    PageTable *stacks = page_table(page, "stacks", "+parent location");
    for (uint32_t id = 0; id < result->stack_count; id++)
        PAGE_ROW(stacks, ordered[id].parent_id, ordered[id].location_id);
}

bool page_add_code(Page *page, GError **error)
{
    add_modules(page);
    add_functions(page);
    add_frames(page);
    add_stacks(page);
    return add_files(page, error);
}
