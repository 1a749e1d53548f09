/* Written a row at a time, since a tree may have millions. */
#include <jansson.h>

#include "output/formats.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* ASCII alone, so that no name can steer a terminal that shows the document. */
static void write_value(json_t *value, FILE *out)
{
    g_autoptr(json_t) owned = value;
    g_autofree char *text =
        json_dumps(owned, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
    fputs(text, out);
}

static json_t *string_value(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string_nocheck(valid);
}

static json_t *cell_value(const Column *column, Cell cell)
{
    if (cell_is_unknown(column, cell))
        return json_null();
    if (column_holds_text(column))
        return string_value(cell.text);
    if (column_holds_real(column))
        return json_real(cell.real);
    return column->type == COLUMN_FLAG ? json_boolean(cell.integer) : json_integer(cell.integer);
}

static json_t *row_value(const Table *table, unsigned row)
{
    json_t *object = json_object();
    for (unsigned i = 0; i < table->column_count; i++)
        json_object_set_new_nocheck(object, table->columns[i].name,
                                    cell_value(&table->columns[i], table_row(table, row)[i]));
    return object;
}

void output_table_json(const Table *table, FILE *out)
{
    json_t *warnings = json_array();
    for (unsigned i = 0; i < table->warnings->len; i++)
        json_array_append_new(warnings, string_value(table->warnings->pdata[i]));
    fputs("{\"view\": ", out);
    write_value(string_value(table->view), out);
    fputs(", \"warnings\": ", out);
    write_value(warnings, out);
    fputs(", \"rows\": [", out);
    for (unsigned row = 0; row < table->rows->len && !ferror(out); row++) {
        fputs(row ? ",\n" : "\n", out);
        write_value(row_value(table, row), out);
    }
    fputs("\n]}\n", out);
}
