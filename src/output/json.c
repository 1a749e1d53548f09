/* Written a row at a time, since a tree may have millions. */
#include "output/json.h"

#include "output/formats.h"

void json_write(json_t *value, FILE *out)
{
    g_autoptr(json_t) owned = value;
    g_autofree char *text =
        json_dumps(owned, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
    fputs(text, out);
}

json_t *json_of_text(const char *raw)
{
    if (!raw)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(raw, -1);
    return json_string_nocheck(valid);
}

json_t *json_of_messages(const GPtrArray *messages)
{
    json_t *array = json_array();
    for (unsigned i = 0; i < messages->len; i++)
        json_array_append_new(array, json_of_text(messages->pdata[i]));
    return array;
}

json_t *json_of_cell(const Column *column, Cell cell)
{
    if (cell_is_unknown(column, cell))
        return json_null();
    if (column_holds_text(column))
        return json_of_text(cell.text);
    if (column->type == COLUMN_NUMBER && number_is_whole(cell.real))
        return json_integer((json_int_t)cell.real);
    if (column_holds_real(column))
        return json_real(cell.real);
    return column->type == COLUMN_FLAG ? json_boolean(cell.integer) : json_integer(cell.integer);
}

static json_t *row_value(const Table *table, unsigned row)
{
    json_t *object = json_object();
    for (unsigned i = 0; i < table->column_count; i++)
        json_object_set_new_nocheck(object, table->columns[i].name,
                                    json_of_cell(&table->columns[i], table_row(table, row)[i]));
    return object;
}

void output_table_json(const Table *table, FILE *out)
{
    fputs("{\"view\": ", out);
    json_write(json_of_text(table->view), out);
    fputs(", \"warnings\": ", out);
    json_write(json_of_messages(table->warnings), out);
    fputs(", \"rows\": [", out);
    for (unsigned row = 0; row < table->rows->len && !ferror(out); row++) {
        fputs(row ? ",\n" : "\n", out);
        json_write(row_value(table, row), out);
    }
    fputs("\n]}\n", out);
}
