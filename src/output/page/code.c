/* What the program is made of: modules, functions, and the tree of stacks. */
#include "analysis/callers.h"
#include "output/page/parts.h"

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
        page->file_has_time[frame.file_id] = true;
        page->file_has_time[result->functions[frame.function_id].file_id] = true;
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

bool page_add_code(Page *page, G_GNUC_UNUSED GError **error)
{
    add_modules(page);
    add_functions(page);
    add_frames(page);
    add_stacks(page);
    return true;
}
