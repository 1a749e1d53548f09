#include "ui/top/sheet.h"

#include <string.h>

#include "ui/top/thread_states.h"

#define HASH_FACTOR UINT64_C(0x100000001b3)

Sheet *sheet_new(void)
{
    Sheet *sheet = g_new(Sheet, 1);
    *sheet = (Sheet){
        .search = g_string_new(NULL),
        .sort_column = SHEET_OWN_ORDER,
        .identities = g_array_new(false, false, sizeof(uint64_t)),
        .folded = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
    };
    return sheet;
}

void sheet_free(Sheet *sheet)
{
    sheet_load(sheet, NULL);
    g_string_free(sheet->search, true);
    g_array_unref(sheet->identities);
    g_hash_table_unref(sheet->folded);
    g_free(sheet);
}

static uint64_t identity_at(const Sheet *sheet, unsigned row)
{
    return g_array_index(sheet->identities, uint64_t, row);
}

static unsigned depth_of(const Table *table, unsigned row)
{
    return table_is_tree(table) ? (unsigned)table_row(table, row)[0].integer : 0;
}

/* From what names a row rather than measures it, and in a tree from the rows above it too. */
static uint64_t *identify_rows(const Table *table)
{
    uint64_t *identities = g_new(uint64_t, table->rows->len);
    g_autofree uint64_t *of_parent = g_new0(uint64_t, table->rows->len + 1);
    for (unsigned row = 0; row < table->rows->len; row++) {
        uint64_t hash = of_parent[depth_of(table, row)];
        for (unsigned i = 0; i < table->column_count; i++) {
            const Column *column = &table->columns[i];
            Cell cell = table_row(table, row)[i];
            if (column->type == COLUMN_ID || column->type == COLUMN_LINE)
                hash = (hash ^ (uint64_t)cell.integer) * HASH_FACTOR;
            else if (column_holds_text(column) && !g_str_equal(column->name, THREAD_STATE_COLUMN))
                hash = (hash ^ g_str_hash(cell.text ?: "")) * HASH_FACTOR;
        }
        identities[row] = of_parent[depth_of(table, row) + 1] = hash ?: 1;
    }
    return identities;
}

static bool row_matches(const Table *table, unsigned row, const char *search)
{
    for (unsigned i = 0; i < table->column_count; i++) {
        const Column *column = &table->columns[i];
        Cell cell = table_row(table, row)[i];
        if (!column->heading || cell_is_unknown(column, cell))
            continue;
        char number[24] = "";
        if (column->type == COLUMN_ID)
            g_snprintf(number, sizeof number, "%" G_GINT64_FORMAT, cell.integer);
        const char *text = column_holds_text(column) ? cell.text : number;
        const char *slash = column->type == COLUMN_PATH ? strrchr(text, '/') : NULL;
        if (strcasestr(slash ? slash + 1 : text, search))
            return true;
    }
    return false;
}

/* The rows that match, and in a tree those that lead to them. */
static bool *find_matches(const Table *table, const char *search)
{
    bool *matches = g_new0(bool, table->rows->len);
    unsigned wanted_depth = 0; /* a later row that stays needs a parent above this depth */
    for (unsigned row = table->rows->len; row-- > 0;) {
        matches[row] =
            !*search || depth_of(table, row) < wanted_depth || row_matches(table, row, search);
        if (matches[row])
            wanted_depth = depth_of(table, row);
    }
    return matches;
}

/* Names from A on, and figures from the greatest; unknown ones last. */
static int compare_rows(const void *left, const void *right, void *context)
{
    const Sheet *sheet = context;
    const Column *column = &sheet->source->columns[sheet->sort_column];
    Cell a = table_row(sheet->source, *(const unsigned *)left)[sheet->sort_column];
    Cell b = table_row(sheet->source, *(const unsigned *)right)[sheet->sort_column];
    if (cell_is_unknown(column, a) || cell_is_unknown(column, b))
        return cell_is_unknown(column, a) - cell_is_unknown(column, b);
    if (column_holds_text(column))
        return g_ascii_strcasecmp(a.text, b.text);
    if (column_holds_real(column))
        return (a.real < b.real) - (a.real > b.real);
    int order = (a.integer < b.integer) - (a.integer > b.integer);
    return column->type == COLUMN_ID ? -order : order;
}

static GArray *choose_rows(Sheet *sheet, const uint64_t *identities)
{
    const Table *table = sheet->source;
    g_autofree bool *matches = find_matches(table, sheet->search->str);
    GArray *rows = g_array_new(false, false, sizeof(unsigned));
    unsigned fold_depth = G_MAXUINT;
    for (unsigned row = 0; row < table->rows->len; row++) {
        if (!matches[row] || depth_of(table, row) > fold_depth)
            continue;
        g_array_append_val(rows, row);
        bool is_folded =
            sheet->search->len == 0 && g_hash_table_contains(sheet->folded, &identities[row]);
        fold_depth = is_folded ? depth_of(table, row) : G_MAXUINT;
    }
    if (sheet->sort_column != SHEET_OWN_ORDER)
        g_array_sort_with_data(rows, compare_rows, sheet);
    return rows;
}

static void find_followed(Sheet *sheet)
{
    unsigned length = sheet_length(sheet);
    if (sheet->cursor < length && identity_at(sheet, sheet->cursor) == sheet->followed)
        return;
    sheet->cursor = MIN(sheet->cursor, MAX(length, 1) - 1);
    for (unsigned row = length; row-- > 0;)
        if (identity_at(sheet, row) == sheet->followed)
            sheet->cursor = row;
}

void sheet_arrange(Sheet *sheet)
{
    const Table *table = sheet->source;
    g_clear_pointer(&sheet->shown.rows, g_array_unref);
    g_array_set_size(sheet->identities, 0);
    if (!table)
        return;
    g_autofree uint64_t *identities = identify_rows(table);
    g_autoptr(GArray) rows = choose_rows(sheet, identities);
    sheet->shown = *table;
    sheet->shown.rows = g_array_new(false, false, g_array_get_element_size(table->rows));
    bool is_reversed = sheet->is_reversed && !table_is_tree(table);
    for (unsigned i = 0; i < rows->len; i++) {
        unsigned row = g_array_index(rows, unsigned, is_reversed ? rows->len - 1 - i : i);
        table_add(&sheet->shown, table_row(table, row), table->column_count);
        g_array_append_val(sheet->identities, identities[row]);
    }
    find_followed(sheet);
}

void sheet_load(Sheet *sheet, const Table *table)
{
    sheet->source = table;
    sheet_arrange(sheet);
}

unsigned sheet_length(const Sheet *sheet)
{
    return sheet->identities->len;
}

const Cell *sheet_selected(const Sheet *sheet)
{
    return sheet_length(sheet) > 0 ? table_row(&sheet->shown, sheet->cursor) : NULL;
}

void sheet_move(Sheet *sheet, int64_t rows)
{
    if (sheet_length(sheet) == 0)
        return;
    sheet->cursor = (unsigned)CLAMP(sheet->cursor + rows, 0, (int64_t)sheet_length(sheet) - 1);
    sheet->followed = identity_at(sheet, sheet->cursor);
}

void sheet_rewind(Sheet *sheet)
{
    sheet->cursor = sheet->first_visible = 0;
    sheet->followed = 0;
}

/* A share that follows its time would only sort the same again, and an empty column is not shown.
 */
static bool is_sortable(const Table *table, int index)
{
    const Column *column = &table->columns[index];
    if (!column->heading || column->type == COLUMN_MARGIN || g_str_equal(column->heading, "Share"))
        return false;
    for (unsigned row = 0; row < table->rows->len; row++)
        if (!cell_is_unknown(column, table_row(table, row)[index]))
            return true;
    return false;
}

void sheet_sort_by_next(Sheet *sheet, int step)
{
    const Table *table = sheet->source;
    if (!table || table_is_tree(table))
        return;
    /* In the order of the screen: the figures, the names, and then the view's own order again. */
    g_autoptr(GArray) cycle = g_array_new(false, false, sizeof(int));
    g_array_append_vals(cycle, &(int){SHEET_OWN_ORDER}, 1);
    unsigned present = 0;
    for (int names = 0; names <= 1; names++) {
        for (int i = 0; i < (int)table->column_count; i++) {
            if (!is_sortable(table, i) || column_holds_text(&table->columns[i]) != names)
                continue;
            present = i == sheet->sort_column ? cycle->len : present;
            g_array_append_val(cycle, i);
        }
    }
    sheet->sort_column = g_array_index(cycle, int, (present + cycle->len + step) % cycle->len);
    sheet->is_reversed = false;
    sheet_arrange(sheet);
}

void sheet_toggle_fold(Sheet *sheet)
{
    if (!sheet_selected(sheet))
        return;
    sheet_move(sheet, 0);
    unsigned next = sheet->cursor + 1;
    bool has_children = next < sheet_length(sheet) &&
                        depth_of(&sheet->shown, next) > depth_of(&sheet->shown, sheet->cursor);
    if (!g_hash_table_remove(sheet->folded, &sheet->followed) && has_children)
        g_hash_table_add(sheet->folded, g_memdup2(&sheet->followed, sizeof sheet->followed));
    sheet_arrange(sheet);
}

bool sheet_is_folded(const Sheet *sheet, unsigned row)
{
    uint64_t identity = identity_at(sheet, row);
    return sheet->search->len == 0 && g_hash_table_contains(sheet->folded, &identity);
}
