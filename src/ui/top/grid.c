#include "ui/top/grid.h"

#include <math.h>
#include <string.h>

#include "output/text.h"
#include "output/tree_guides.h"
#include "ui/top/cells.h"
#include "ui/top/thread_states.h"

#define GAP 2
#define MEASURED_ROWS 100 /* besides those in sight, so that columns hold still while scrolling */
#define TIME_WIDTH 7
#define SHARE_WIDTH 5
#define LEAST_BAR_WIDTH 8
#define WIDEST_BAR 20
#define LEAST_NAME_WIDTH 12
#define COMFORTABLE_NAME_WIDTH 24
#define WIDEST_SIDE_NAME 14
#define FOLD_MARK "+ "

typedef struct {
    const Column *column;
    unsigned index;
    int width;
    bool is_bar;
} Field;

typedef struct {
    const Sheet *sheet;
    const Table *table;
    unsigned end_row; /* the first that is out of sight */
    GArray *fields;
    GPtrArray *guides; /* NULL unless the table is a tree */
} Grid;

static Field *field_at(const Grid *grid, unsigned index)
{
    return &g_array_index(grid->fields, Field, index);
}

static bool is_name(const Field *field)
{
    return column_holds_text(field->column);
}

static char *prefix_of(const Grid *grid, const Field *field, unsigned row)
{
    if (!grid->guides || field->column->type != COLUMN_FUNCTION)
        return g_strdup("");
    return g_strconcat(grid->guides->pdata[row], sheet_is_folded(grid->sheet, row) ? FOLD_MARK : "",
                       NULL);
}

static int widest_cell(const Grid *grid, const Field *field, unsigned from, unsigned to)
{
    int widest = 0;
    for (unsigned row = from; row < MIN(to, grid->table->rows->len); row++) {
        g_autofree char *prefix = prefix_of(grid, field, row);
        g_autofree char *text = cells_text(grid->table, table_row(grid->table, row), field->index);
        widest = MAX(widest, text_width(prefix) + text_width(text));
    }
    return widest;
}

/* A column with nothing in it takes no room. */
static void add_field(Grid *grid, unsigned index)
{
    Field field = {&grid->table->columns[index], index};
    int first_rows = widest_cell(grid, &field, 0, MEASURED_ROWS);
    int in_sight =
        widest_cell(grid, &field, MAX(grid->sheet->first_visible, MEASURED_ROWS), grid->end_row);
    if (first_rows + in_sight == 0)
        return;
    ColumnType type = field.column->type;
    int usual = type == COLUMN_TIME ? TIME_WIDTH : type == COLUMN_SHARE ? SHARE_WIDTH : 0;
    g_autofree char *safe = text_escape(field.column->heading);
    int heading = text_width(safe) + ((int)index == grid->sheet->sort_column);
    field.width = MAX(MAX(first_rows, in_sight), MAX(usual, heading));
    g_array_append_val(grid->fields, field);
}

/* The width of a line if no name is wider than `cap`. */
static int line_width(const Grid *grid, int cap)
{
    int width = 1 - GAP;
    for (const Field *field = field_at(grid, 0); field < field_at(grid, grid->fields->len); field++)
        width += GAP + (is_name(field) ? MIN(field->width, cap) : field->width);
    return width;
}

/* After the share that the rows are sorted by, or else the first; for threads, after all three. */
static void add_bar(Grid *grid)
{
    int chosen = -1;
    bool of_states = grid->table->columns == thread_states.columns;
    for (unsigned i = 0; i < grid->fields->len; i++) {
        const Field *field = field_at(grid, i);
        bool is_share = field->column->type == COLUMN_SHARE || field->column->type == COLUMN_BAR;
        if (is_share &&
            (chosen < 0 || of_states || (int)field->index == grid->sheet->sort_column + 1))
            chosen = (int)i;
    }
    if (chosen < 0)
        return;
    Field bar = *field_at(grid, (unsigned)chosen);
    bar.is_bar = true;
    bar.width = CLAMP(canvas_width() / 8, LEAST_BAR_WIDTH, WIDEST_BAR);
    g_array_insert_val(grid->fields, chosen + 1, bar);
}

/* The higher, the sooner a field gives way; the first figure and the first name never do. */
static int dispensability(const Grid *grid, unsigned index)
{
    const Field *field = field_at(grid, index);
    if (field->is_bar)
        return 2;
    if ((int)field->index == grid->sheet->sort_column ||
        g_str_equal(field->column->name, THREAD_STATE_COLUMN))
        return 0;
    if (field->column->optional)
        return 4;
    if (field->column->type == COLUMN_MARGIN)
        return 3;
    return index > 0 && is_name(field) == is_name(field - 1);
}

static void drop_fields(Grid *grid, int level, int name_width)
{
    for (unsigned i = grid->fields->len; i-- > 0;)
        if (dispensability(grid, i) == level && line_width(grid, name_width) > canvas_width())
            g_array_remove_index(grid->fields, i);
}

static void fit_fields(Grid *grid)
{
    int room = canvas_width();
    drop_fields(grid, 4, grid->guides ? room : COMFORTABLE_NAME_WIDTH * 3 / 2);
    for (unsigned i = 1; i < grid->fields->len; i++) {
        Field *field = field_at(grid, i);
        int excess = line_width(grid, room) - room;
        if (excess > 0 && is_name(field - 1) && g_str_equal(field->column->name, "module"))
            field->width = MAX(field->width - excess, MIN(field->width, WIDEST_SIDE_NAME));
    }
    drop_fields(grid, 3, COMFORTABLE_NAME_WIDTH);
    drop_fields(grid, 2, LEAST_NAME_WIDTH * 3 / 2);
    drop_fields(grid, 1, LEAST_NAME_WIDTH);
    int cap = room;
    while (cap > 1 && line_width(grid, cap) > room)
        cap--;
    for (Field *field = field_at(grid, 0); field < field_at(grid, grid->fields->len); field++)
        field->width = is_name(field) ? MIN(field->width, cap) : field->width;
}

static void put_aligned(Pen *pen, const Field *field, Ink ink, Ink of_spaces, const char *text)
{
    if (!is_name(field))
        pen_fill(pen, of_spaces, pen->x + field->width - text_width(text));
    pen_put(pen, ink, text);
}

static void put_heading(const Grid *grid, const Field *field, Pen *pen)
{
    if (field->is_bar)
        return;
    bool is_sorted = (int)field->index == grid->sheet->sort_column;
    bool ascends = (is_name(field) || field->column->type == COLUMN_ID) != grid->sheet->is_reversed;
    const char *arrow = ascends ? canvas_symbol("▴", "^") : canvas_symbol("▾", "v");
    g_autofree char *safe = text_escape(field->column->heading);
    g_autofree char *heading = g_strconcat(safe, is_sorted ? arrow : "", NULL);
    put_aligned(pen, field, is_sorted ? INK_CHOSEN : INK_HEADING, INK_HEADING, heading);
}

static const struct {
    const char *name, *share_column, *unicode, *ascii;
    Ink ink;
} states[] = {
    {"running", "running_share", "█", "#", INK_RUNNING},
    {"ready", "ready_share", "▒", "+", INK_READY},
    {"blocked", "blocked_share", "·", ".", INK_BLOCKED},
};

static void put_state_bar(const Grid *grid, const Cell *row, Pen *pen)
{
    int start = pen->x, width = pen_room(pen);
    double so_far = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
        double share = row[cells_find_column(grid->table, states[i].share_column)].real;
        so_far += isfinite(share) ? share : 0;
        while (pen->x < start + lround(MIN(so_far, 1) * width))
            pen_put(pen, states[i].ink, canvas_symbol(states[i].unicode, states[i].ascii));
    }
}

static Ink ink_of(const Grid *grid, const Field *field, const char *text)
{
    if (!is_name(field))
        return field->column->type == COLUMN_MARGIN ? INK_FAINT : INK_PLAIN;
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
        if (g_str_equal(field->column->name, THREAD_STATE_COLUMN) &&
            g_str_equal(text, states[i].name))
            return states[i].ink;
    if (field == field_at(grid, 0) || !is_name(field - 1))
        return INK_STRONG;
    return field->column->optional || g_str_equal(field->column->name, "module") ? INK_FAINT
                                                                                 : INK_PLAIN;
}

static void put_cell(const Grid *grid, const Field *field, unsigned row, Pen *pen)
{
    const Cell *cells = table_row(grid->table, row);
    if (field->is_bar && grid->table->columns == thread_states.columns) {
        put_state_bar(grid, cells, pen);
    } else if (field->is_bar) {
        pen_bar(pen, INK_RUNNING, cells[field->index].real, pen_room(pen));
    } else {
        g_autofree char *prefix = prefix_of(grid, field, row);
        g_autofree char *text = cells_text(grid->table, cells, field->index);
        pen_put(pen, INK_FAINT, prefix);
        g_autofree char *fitted =
            is_name(field) ? cells_fit(field->column, text, pen_room(pen)) : g_strdup(text);
        put_aligned(pen, field, ink_of(grid, field, text), INK_PLAIN, fitted);
    }
}

/* A negative row is that of the headings. */
static void put_line(const Grid *grid, int y, int64_t row)
{
    Pen pen = pen_at(y);
    pen.selected = row == grid->sheet->cursor;
    Ink of_spaces = row < 0 ? INK_HEADING : INK_PLAIN;
    int x = 1;
    for (unsigned i = 0; i < grid->fields->len; i++) {
        const Field *field = field_at(grid, i);
        pen.end = MIN(x + field->width, canvas_width());
        pen_fill(&pen, of_spaces, x);
        if (row < 0)
            put_heading(grid, field, &pen);
        else
            put_cell(grid, field, (unsigned)row, &pen);
        x += field->width + GAP;
    }
    pen.end = canvas_width();
    pen_fill(&pen, of_spaces, pen.end);
}

void grid_draw(Sheet *sheet, Area area)
{
    unsigned visible = (unsigned)MAX(area.height - 1, 1), length = sheet_length(sheet);
    sheet->first_visible =
        MIN(sheet->first_visible, MIN(sheet->cursor, MAX(length, visible) - visible));
    sheet->first_visible = MAX(sheet->first_visible + visible, sheet->cursor + 1) - visible;

    const Table *table = &sheet->shown;
    g_autoptr(GArray) fields = g_array_sized_new(false, false, sizeof(Field), table->column_count);
    g_autoptr(GPtrArray) guides =
        table_is_tree(table) ? tree_guides(table, canvas_glyphs(), canvas_width() / 3) : NULL;
    Grid grid = {sheet, table, MIN(sheet->first_visible + visible, length), fields, guides};
    for (int names = 0; names <= 1; names++)
        for (unsigned i = 0; i < table->column_count; i++)
            if (table->columns[i].heading && column_holds_text(&table->columns[i]) == names)
                add_field(&grid, i);
    add_bar(&grid);
    fit_fields(&grid);

    int y = area.top;
    if (area.height > 1)
        put_line(&grid, y++, -1);
    for (unsigned row = sheet->first_visible; row < grid.end_row; row++)
        put_line(&grid, y++, row);
}
