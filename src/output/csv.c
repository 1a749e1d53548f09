#include <string.h>

#include "output/formats.h"
#include "output/text.h"

static void write_text(const char *raw, FILE *out)
{
    g_autofree char *text = text_escape(raw);
    char first = text[strspn(text, " ")];
    bool is_formula = first && strchr("=+-@", first);
    /* Some spreadsheets split at semicolons, which would start a new cell. */
    bool quoted = strpbrk(text, ",;\"");
    if (quoted)
        fputc('"', out);
    if (is_formula)
        fputc('\'', out);
    for (const char *at = text; *at; at++) {
        if (*at == '"')
            fputc('"', out);
        fputc(*at, out);
    }
    if (quoted)
        fputc('"', out);
}

static void write_cell(const Column *column, Cell cell, FILE *out)
{
    if (cell_is_unknown(column, cell))
        return;
    if (column_holds_text(column))
        write_text(cell.text, out);
    else if (column_holds_real(column))
        fprintf(out, "%.*g", column->type == COLUMN_NUMBER ? 16 : 9, cell.real);
    else if (column->type == COLUMN_FLAG)
        fputs(cell.integer ? "true" : "false", out);
    else
        fprintf(out, "%" G_GINT64_FORMAT, cell.integer);
}

void output_table_csv(const Table *table, FILE *out)
{
    for (unsigned i = 0; i < table->column_count; i++) {
        write_text(table->columns[i].name, out);
        fputc(i + 1 < table->column_count ? ',' : '\n', out);
    }
    for (unsigned row = 0; row < table->rows->len && !ferror(out); row++) {
        for (unsigned i = 0; i < table->column_count; i++) {
            write_cell(&table->columns[i], table_row(table, row)[i], out);
            fputc(i + 1 < table->column_count ? ',' : '\n', out);
        }
    }
}
