#include "ui/top/leaflet.h"

#include <string.h>

#include "output/text.h"
#include "ui/top/cells.h"

#define WIDEST_LINE 140

/* A paragraph, or one of its lines. */
typedef struct {
    Ink ink;
    char *label; /* NULL if it has none, and empty after its first line */
    char *text;
} Passage;

struct Leaflet {
    GArray *paragraphs;
    int label_width;
};

static void passage_clear(void *data)
{
    Passage *passage = data;
    g_free(passage->label);
    g_free(passage->text);
}

static GArray *passages_new(void)
{
    GArray *passages = g_array_new(false, false, sizeof(Passage));
    g_array_set_clear_func(passages, passage_clear);
    return passages;
}

Leaflet *leaflet_new(void)
{
    Leaflet *leaflet = g_new0(Leaflet, 1);
    leaflet->paragraphs = passages_new();
    return leaflet;
}

void leaflet_free(Leaflet *leaflet)
{
    g_array_unref(leaflet->paragraphs);
    g_free(leaflet);
}

void leaflet_add(Leaflet *leaflet, Ink ink, const char *label, const char *text)
{
    Passage paragraph = {ink, g_strdup(label), text_escape(text)};
    g_array_append_val(leaflet->paragraphs, paragraph);
    leaflet->label_width = MAX(leaflet->label_width, text_width(label ?: ""));
}

void leaflet_add_all(Leaflet *leaflet, Ink ink, const char *label, const GPtrArray *texts)
{
    for (unsigned i = 0; i < texts->len; i++)
        leaflet_add(leaflet, ink, label, texts->pdata[i]);
}

/* Of what a grid leaves out: texts such as stacks, unless a note has them, and set flags. */
static bool is_worth_a_glance(const Table *table, const Column *column, Cell cell)
{
    for (unsigned i = 0; column_holds_text(column) && i < table->notes->len; i++)
        if (g_str_has_suffix(table->notes->pdata[i], cell.text))
            return false;
    if (column->heading || column->type == COLUMN_PATH || g_str_equal(column->name, "module"))
        return false;
    return column_holds_text(column) || (column->type == COLUMN_FLAG && cell.integer);
}

void leaflet_add_row(Leaflet *leaflet, const Table *table, const Cell *row, bool all)
{
    for (unsigned i = 0; i < table->column_count; i++) {
        const Column *column = &table->columns[i];
        bool is_text = column_holds_text(column);
        if (cell_is_unknown(column, row[i]) || !(all || is_worth_a_glance(table, column, row[i])))
            continue;
        g_autofree char *text = is_text ? g_strdup(row[i].text) : cells_text(table, row, i);
        g_autofree char *label = g_strdelimit(g_strdup(column->name), "_", ' ');
        if (g_str_has_suffix(label, " ns"))
            label[strlen(label) - strlen(" ns")] = '\0';
        leaflet_add(leaflet, INK_ACCENT, label, text);
    }
}

static int indent_of(const Leaflet *leaflet, const Passage *passage)
{
    return 1 + (passage->label ? MIN(leaflet->label_width, canvas_width() / 2) + 2 : 0);
}

/* Where the first line of `text` ends: if possible, at a space outside any `quoted command`. */
static const char *line_end(const char *text, int width)
{
    const char *at = text, *space = NULL;
    for (bool is_quoted = false; *at; at = g_utf8_next_char(at)) {
        char character[8] = {0};
        is_quoted ^= *at == '`';
        space = *at == ' ' && at > text && (!is_quoted || !space) ? at : space;
        width -= text_width(g_utf8_strncpy(character, at, 1));
        if (width < 0 && at > text)
            return space ?: at;
    }
    return at;
}

static GArray *wrap(const Leaflet *leaflet)
{
    GArray *lines = passages_new();
    for (unsigned i = 0; i < leaflet->paragraphs->len; i++) {
        const Passage *paragraph = &g_array_index(leaflet->paragraphs, Passage, i);
        int width = MIN(canvas_width(), WIDEST_LINE) - indent_of(leaflet, paragraph);
        const char *at = paragraph->text, *label = paragraph->label;
        do {
            const char *end = line_end(at, width);
            Passage line = {paragraph->ink, g_strdup(label), g_strndup(at, end - at)};
            g_array_append_val(lines, line);
            label = label ? "" : NULL;
            at = end + (*end == ' ');
        } while (*at);
    }
    return lines;
}

int leaflet_height(const Leaflet *leaflet)
{
    g_autoptr(GArray) lines = wrap(leaflet);
    return (int)lines->len;
}

void leaflet_draw(const Leaflet *leaflet, Area area, int *first)
{
    g_autoptr(GArray) lines = wrap(leaflet);
    *first = CLAMP(*first, 0, MAX((int)lines->len - area.height, 0));
    for (int i = 0; i < MIN(area.height, (int)lines->len - *first); i++) {
        const Passage *line = &g_array_index(lines, Passage, *first + i);
        Pen pen = {.y = area.top + i, .x = 1, .end = indent_of(leaflet, line) - 1};
        pen_put(&pen, line->ink, line->label ?: "");
        pen.x = indent_of(leaflet, line);
        pen.end = canvas_width();
        pen_put(&pen, line->label ? INK_PLAIN : line->ink, line->text);
        if (i == area.height - 1 && *first + area.height < (int)lines->len)
            pen_print(&pen, INK_FAINT, " %s", canvas_glyphs()->ellipsis);
    }
}
