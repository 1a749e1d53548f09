#include "ui/top/cells.h"

#include "output/formats.h"
#include "output/text.h"
#include "ui/top/canvas.h"

int cells_find_column(const Table *table, const char *name)
{
    for (unsigned i = 0; i < table->column_count; i++)
        if (g_str_equal(table->columns[i].name, name))
            return (int)i;
    return -1;
}

char *cells_text(const Table *table, const Cell *row, unsigned column)
{
    const Column *kind = &table->columns[column];
    if (cell_is_unknown(kind, row[column]))
        return g_strdup("");
    if (!column_holds_text(kind))
        return output_figure(kind->type, row[column], canvas_glyphs());
    if (kind->type == COLUMN_PATH && kind[1].type == COLUMN_LINE)
        return text_source_line(row[column].text, (unsigned)MAX(row[column + 1].integer, 0));
    g_autofree char *spaced = g_strdelimit(g_strdup(row[column].text), "\t", ' ');
    return text_escape(spaced);
}

char *cells_fit(const Column *column, const char *text, int width)
{
    static TextFitter *const fitters[] = {
        [COLUMN_TEXT] = text_cut_end,
        [COLUMN_FUNCTION] = text_shorten_function,
        [COLUMN_NAME] = text_cut_start,
        [COLUMN_PATH] = text_shorten_source_line,
    };
    return text_width(text) <= width
               ? g_strdup(text)
               : fitters[column->type](text, width, canvas_glyphs()->ellipsis);
}
