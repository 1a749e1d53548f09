/* A table for a person: figures first, since they have a fixed width, and then the names. */
#include <math.h>
#include <string.h>

#include "analysis/units.h"
#include "output/formats.h"
#include "output/terminal.h"
#include "output/text.h"
#include "output/tree_guides.h"

#define PIPE_WIDTH 160
#define GAP 2
#define BAR_WIDTH 24
#define LEAST_NAME_WIDTH 8
#define COMFORTABLE_NAME_WIDTH 32
#define WIDEST_SIDE_NAME 13 /* of a module, once room is short */

typedef struct {
    const Column *column;
    unsigned index;
    int width;
} Field;

typedef struct {
    const Table *table;
    Terminal *terminal;
    GArray *fields;
    GPtrArray *guides; /* NULL unless the table is a tree */
} Layout;

static Field *field_at(const Layout *layout, unsigned index)
{
    return &g_array_index(layout->fields, Field, index);
}

static char *bar_text(double share, const Glyphs *glyphs)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s ", units_share(share).text);
    int end = text_width(text->str) + BAR_WIDTH;
    for (long eighths = lround(share * BAR_WIDTH * 8); eighths > 0; eighths -= 8)
        g_string_append(text, glyphs->bar[MIN(eighths, 8) - 1]);
    g_string_append_printf(text, "%*s", end - text_width(text->str), "");
    return g_string_free(text, false);
}

char *output_figure(ColumnType type, Cell cell, const Glyphs *glyphs)
{
    switch (type) {
    case COLUMN_TIME:
        return g_strdup(cell.integer ? units_time(cell.integer).text : "-");
    case COLUMN_BYTES:
        return g_strdup(cell.integer ? units_bytes(cell.integer).text : "-");
    case COLUMN_COUNT:
        return g_strdup(units_count(cell.integer).text);
    case COLUMN_EVENTS:
        return g_strdup(units_compact(cell.integer).text);
    case COLUMN_RATIO:
        return g_strdup(units_ratio(cell.real).text);
    case COLUMN_NUMBER:
        return g_strdup(units_number(cell.real).text);
    case COLUMN_SHARE:
    case COLUMN_BAR:
        return g_strdup(cell.real > 0 ? units_share(cell.real).text : "-");
    case COLUMN_MARGIN:
        return g_strdup_printf("%s%.1f", glyphs->plus_minus, cell.real * 100);
    case COLUMN_FLAG:
        return g_strdup(cell.integer ? "yes" : "no");
    default:
        return g_strdup_printf("%" G_GINT64_FORMAT, cell.integer);
    }
}

/* In full, and safe to show. */
static char *cell_text(const Layout *layout, const Field *field, unsigned row)
{
    const Column *column = field->column;
    const Cell *cell = &table_row(layout->table, row)[field->index];
    if (cell_is_unknown(column, *cell))
        return g_strdup(column->marks_unknown ? "-" : "");
    if (column->type == COLUMN_BAR)
        return bar_text(cell->real, layout->terminal->glyphs);
    if (column->shows_zero)
        return g_strdup(units_time(cell->integer).text);
    if (!column_holds_text(column))
        return output_figure(column->type, *cell, layout->terminal->glyphs);
    if (column->type != COLUMN_PATH) {
        g_autofree char *text = g_strdelimit(g_strdup(cell->text), "\t", ' ');
        return text_escape(text);
    }
    bool has_line = column[1].type == COLUMN_LINE && !cell_is_unknown(column + 1, cell[1]);
    return text_source_line(cell->text, has_line ? (unsigned)cell[1].integer : 0);
}

static const char *guide_of(const Layout *layout, const Field *field, unsigned row)
{
    return layout->guides && field->column->type == COLUMN_FUNCTION ? layout->guides->pdata[row]
                                                                    : "";
}

/* A column with nothing in it takes no room. */
static void add_field(Layout *layout, unsigned index)
{
    Field field = {&layout->table->columns[index], index, 0};
    bool has_known = false;
    for (unsigned row = 0; row < layout->table->rows->len; row++) {
        has_known |= !cell_is_unknown(field.column, table_row(layout->table, row)[index]);
        g_autofree char *text = cell_text(layout, &field, row);
        int width = text_width(guide_of(layout, &field, row)) + text_width(text);
        field.width = MAX(field.width, width);
    }
    if (field.width == 0 || !has_known)
        return;
    g_autofree char *heading = text_escape(field.column->heading);
    field.width = MAX(field.width, text_width(heading));
    g_array_append_val(layout->fields, field);
}

/* The width of a line if no name is wider than `cap`. */
static int line_width(const Layout *layout, int cap)
{
    int width = -GAP;
    for (unsigned i = 0; i < layout->fields->len; i++) {
        const Field *field = field_at(layout, i);
        width += GAP + (column_holds_text(field->column) ? MIN(field->width, cap) : field->width);
    }
    return width;
}

static void fit_fields(Layout *layout)
{
    int room = layout->terminal->width;
    int comfortable = layout->guides ? room : COMFORTABLE_NAME_WIDTH;
    for (unsigned i = 0; i < layout->fields->len;) {
        if (field_at(layout, i)->column->optional && line_width(layout, comfortable) > room)
            g_array_remove_index(layout->fields, i);
        else
            i++;
    }
    for (unsigned i = 0; i < layout->fields->len; i++) {
        Field *field = field_at(layout, i);
        if (g_str_equal(field->column->name, "module") && line_width(layout, room) > room)
            field->width = MAX(MIN(field->width, WIDEST_SIDE_NAME),
                               field->width - (line_width(layout, room) - room));
    }
    int cap = room;
    while (cap > LEAST_NAME_WIDTH && line_width(layout, cap) > room)
        cap--;
    for (unsigned i = 0; i < layout->fields->len; i++)
        if (column_holds_text(field_at(layout, i)->column))
            field_at(layout, i)->width = MIN(field_at(layout, i)->width, cap);
}

static Style style_of(const Layout *layout, const Field *field)
{
    const Column *column = field->column;
    if (column->type == COLUMN_MARGIN)
        return STYLE_FAINT;
    if (!column_holds_text(column))
        return STYLE_PLAIN;
    bool is_subject = field == field_at(layout, 0) || !column_holds_text(field[-1].column);
    return is_subject ? STYLE_STRONG : column->type == COLUMN_FUNCTION ? STYLE_PLAIN : STYLE_FAINT;
}

static void put_field(Layout *layout, const Field *field, Style style, const char *guide,
                      const char *text)
{
    Terminal *terminal = layout->terminal;
    int end = terminal->column + field->width;
    if (column_holds_text(field->column)) {
        terminal_put(terminal, STYLE_FAINT, guide);
        ColumnType type = field->column->type;
        TextFitter *fit = type == COLUMN_FUNCTION ? text_shorten_function
                          : type == COLUMN_NAME   ? text_cut_start
                          : type == COLUMN_PATH   ? text_shorten_source_line
                                                  : text_cut_end;
        g_autofree char *fitted = fit(text, end - terminal->column, terminal->glyphs->ellipsis);
        terminal_put(terminal, style, fitted);
    } else if (field->column->type == COLUMN_BAR && style == STYLE_ACCENT) {
        terminal_put(terminal, style, text);
    } else {
        terminal_put_right(terminal, style, text, field->width);
    }
    terminal_move_to(terminal, end + GAP);
}

static void put_rows(const Table *table, Terminal *terminal)
{
    g_autoptr(GArray) fields = g_array_new(false, false, sizeof(Field));
    g_autoptr(GPtrArray) guides =
        table_is_tree(table) ? tree_guides(table, terminal->glyphs, terminal->width / 3) : NULL;
    Layout layout = {table, terminal, fields, guides};
    for (int names = 0; names <= 1; names++)
        for (unsigned i = 0; i < table->column_count; i++)
            if (table->columns[i].heading && column_holds_text(&table->columns[i]) == names)
                add_field(&layout, i);
    fit_fields(&layout);

    for (unsigned i = 0; i < fields->len; i++) {
        g_autofree char *heading = text_escape(field_at(&layout, i)->column->heading);
        put_field(&layout, field_at(&layout, i), STYLE_ACCENT, "", heading);
    }
    terminal_end_line(terminal);
    for (unsigned row = 0; row < table->rows->len && !ferror(terminal->out); row++) {
        for (unsigned i = 0; i < fields->len; i++) {
            const Field *field = field_at(&layout, i);
            g_autofree char *text = cell_text(&layout, field, row);
            put_field(&layout, field, style_of(&layout, field), guide_of(&layout, field, row),
                      text);
        }
        terminal_end_line(terminal);
    }
}

static void put_remarks(const Table *table, Terminal *terminal)
{
    if (table->notes->len + table->warnings->len > 0)
        terminal_end_line(terminal);
    for (unsigned i = 0; i < table->notes->len; i++)
        terminal_paragraph(terminal, STYLE_FAINT, table->notes->pdata[i]);
    terminal_warnings(terminal, table->warnings);
}

void output_table_text(const Table *table, FILE *out)
{
    g_autoptr(Terminal) terminal = terminal_new(out, PIPE_WIDTH);
    if (table->rows->len > 0)
        put_rows(table, terminal);
    else
        terminal_paragraph(terminal, STYLE_PLAIN, "No rows.");
    for (unsigned i = 0; i < table->details->len; i++) {
        g_autofree char *detail = text_escape(table->details->pdata[i]);
        g_autofree char *fitted = text_cut_end(detail, terminal->width, terminal->glyphs->ellipsis);
        terminal_put(terminal, detail[0] == ' ' ? STYLE_PLAIN : STYLE_STRONG, fitted);
        terminal_end_line(terminal);
    }
    put_remarks(table, terminal);
}

void output_code_text(const Table *table, CodeTextLimits limits, FILE *out)
{
    g_autoptr(Terminal) terminal = terminal_new(out, PIPE_WIDTH);
    code_text_put(table, limits, terminal);
    put_remarks(table, terminal);
}
