#include "output/page/html.h"

#include "analysis/table.h"
#include "output/export.h"
#include "output/page/bundle.h"
#include "output/page/parts.h"
#include "output/target.h"

/* Its base64 must fit in one JavaScript string, and its numbers in a browser's memory. */
#define MOST_DATA_BYTES (256 << 20)

#define LIST(name) page_add_##name,

static bool pack_data(const Selection *opening, GPtrArray *members, GError **error)
{
    static PagePart *const parts[] = {EACH_PAGE_PART(LIST)};
    bool is_whole = !selection_is_filtered(opening) && opening->measure == MEASURE_CPU;
    Filter none = FILTER_NONE;
    none.sources = opening->sources;
    g_autoptr(Selection) own = NULL;
    if (!is_whole && !(own = selection_new(opening->result, &none, error)))
        return false;
    g_autoptr(Page) page = page_new(own ?: opening, opening);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (!parts[i](page, error))
            return false;
    page_pack(page, members);
    page_pack(page->annex, members);
    return true;
}

/* In base64, nothing of the user's can be taken for markup. */
static void put_base64(GBytes *data, FILE *out)
{
    g_autofree char *text = g_base64_encode(g_bytes_get_data(data, NULL), g_bytes_get_size(data));
    fputs(text, out);
    fputc('\n', out);
}

bool page_write_html(const Selection *selection, FILE *out, GError **error)
{
    if (!*page_start) {
        g_set_error_literal(
            error, G_FILE_ERROR, G_FILE_ERROR_NOSYS,
            "this Dwell was built without the viewer, which takes Node.js 18 or "
            "later to build.\nIn its source folder, run `make demo` and install it again.");
        return false;
    }
    g_autoptr(GPtrArray) members = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    if (!pack_data(selection, members, error))
        return false;
    size_t size = 0;
    for (unsigned i = 0; i < members->len; i++)
        size += g_bytes_get_size(members->pdata[i]);
    if (size > MOST_DATA_BYTES) {
        g_set_error(
            error, G_FILE_ERROR, G_FILE_ERROR_NOSPC,
            "%s makes %s of data for the viewer, whose limit is %s.\n" PAGE_TOO_LARGE_REMEDY,
            selection->result->path, units_bytes((int64_t)size).text,
            units_bytes(MOST_DATA_BYTES).text);
        return false;
    }
    fputs(page_start, out);
    for (unsigned i = 0; i < members->len; i++)
        put_base64(members->pdata[i], out);
    fputs(page_end, out);
    return true;
}

/* A file may be sent on, by someone who takes it to hold no more than it first shows. */
static bool write_html(const Selection *selection, FILE *out, GError **error)
{
    if (!page_write_html(selection, out, error))
        return false;
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    if (selection_is_filtered(selection))
        messages_add(warnings, "The page opens with these filters, but holds the whole result.");
    output_warn_aside(warnings);
    return true;
}

const ExportFormat export_html = {
    .name = "html",
    .purpose = "the viewer and the whole result as one page, which works offline",
    .is_for_people = true,
    .unfit_for_terminal = true,
    .write = write_html,
};
