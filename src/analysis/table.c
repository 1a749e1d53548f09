#include "analysis/table.h"

#include <math.h>
#include <string.h>

static unsigned count_columns(const Column *columns)
{
    unsigned count = 0;
    while (columns[count].name)
        count++;
    return count;
}

Table *table_new(const char *view, const Column *columns)
{
    unsigned count = count_columns(columns);
    Table *table = g_new(Table, 1);
    *table = (Table){
        .view = view,
        .columns = columns,
        .column_count = count,
        .rows = g_array_new(false, false, count * sizeof(Cell)),
        .warnings = g_ptr_array_new_with_free_func(g_free),
        .notes = g_ptr_array_new_with_free_func(g_free),
        .details = g_ptr_array_new_with_free_func(g_free),
        .strings = g_string_chunk_new(4096),
    };
    return table;
}

void table_free(Table *table)
{
    if (!table)
        return;
    g_array_unref(table->rows);
    g_ptr_array_unref(table->warnings);
    g_ptr_array_unref(table->notes);
    g_ptr_array_unref(table->details);
    g_string_chunk_free(table->strings);
    g_free(table->own_columns);
    if (table->model)
        table->free_model(table->model);
    g_free(table);
}

void table_add(Table *table, const Cell *cells, size_t count)
{
    g_assert(count == table->column_count);
    g_array_append_vals(table->rows, cells, 1);
}

const char *table_keep(Table *table, char *text)
{
    g_autofree char *owned = text;
    return owned ? g_string_chunk_insert_const(table->strings, owned) : NULL;
}

const Cell *table_row(const Table *table, unsigned row)
{
    return (const Cell *)table->rows->data + (size_t)row * table->column_count;
}

bool table_is_tree(const Table *table)
{
    return table->columns[0].type == COLUMN_DEPTH;
}

bool column_holds_text(const Column *column)
{
    return column->type <= COLUMN_PATH;
}

bool column_holds_real(const Column *column)
{
    return column->type >= COLUMN_SHARE;
}

bool cell_is_unknown(const Column *column, Cell cell)
{
    if (column_holds_text(column))
        return !cell.text;
    return column_holds_real(column) ? !isfinite(cell.real) : cell.integer < 0;
}

static Column *copy_columns(Table *table, const Column *columns)
{
    table->column_count = count_columns(columns);
    Column *copy = g_memdup2(columns, (table->column_count + 1) * sizeof *copy);
    g_free(table->own_columns);
    table->columns = table->own_columns = copy;
    return copy;
}

void table_set_columns(Table *table, const Column *columns)
{
    g_assert(table->rows->len == 0);
    for (Column *column = copy_columns(table, columns); column->name; column++) {
        column->name = table_keep(table, g_strdup(column->name));
        column->heading = table_keep(table, g_strdup(column->heading));
    }
    g_array_unref(table->rows);
    table->rows = g_array_new(false, false, table->column_count * sizeof(Cell));
}

void table_set_unit(Table *table, Unit unit)
{
    if (unit == UNIT_TIME)
        return;
    for (Column *column = copy_columns(table, table->columns); column->name; column++) {
        if (column->type != COLUMN_TIME)
            continue;
        int stem = (int)(strlen(column->name) - strlen(unit_suffix(UNIT_TIME)));
        column->name =
            table_keep(table, g_strdup_printf("%.*s%s", stem, column->name, unit_suffix(unit)));
        column->type = unit == UNIT_BYTES ? COLUMN_BYTES : COLUMN_COUNT;
    }
}

static unsigned column_index(const Table *table, const char *name)
{
    unsigned index = 0;
    while (!g_str_equal(table->columns[index].name, name))
        index++;
    return index;
}

static int greatest_first(const void *left, const void *right, void *context)
{
    const Cell *a = left, *b = right;
    const unsigned *keys = context;
    unsigned key = a[keys[0]].integer != b[keys[0]].integer ? keys[0] : keys[1];
    return (a[key].integer < b[key].integer) - (a[key].integer > b[key].integer);
}

void table_sort(Table *table, const char *column, const char *then)
{
    unsigned keys[] = {column_index(table, column), column_index(table, then)};
    g_array_sort_with_data(table->rows, greatest_first, keys);
}

void messages_add(GPtrArray *messages, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(messages, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}
