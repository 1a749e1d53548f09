#include "output/flame/flame.h"

#include <string.h>

#include "analysis/table.h"
#include "analysis/units.h"
#include "output/flame/assets.h"
#include "output/flame/layout.h"
#include "output/text.h"

/* In pixels. The script reads what it needs of these from the drawing. */
#define PAGE_WIDTH 1200
#define MARGIN 20
#define GRAPH_WIDTH (PAGE_WIDTH - 2 * MARGIN)
#define ROW_HEIGHT 19
#define LINE_HEIGHT 18
#define LABEL_PADDING 4
#define SWATCH 12
#define CELL 7.3 /* of the style's 12-pixel monospace; its proportional text is narrower */

/* In cells. */
#define LEAST_LABEL 3
#define LONGEST_NAME 300
#define LONGEST_TITLE 82
#define LONGEST_SUBTITLE 130
#define LONGEST_MEANING 32
#define LONGEST_LINE 156

/* Takes text that text_escape gave. XML forbids two characters that it lets through. */
static void put_safe(FILE *out, const char *safe)
{
    g_autoptr(GString) legal = g_string_new(safe);
    g_string_replace(legal, "\xef\xbf\xbe", "\xef\xbf\xbd", 0);
    g_string_replace(legal, "\xef\xbf\xbf", "\xef\xbf\xbd", 0);
    g_autofree char *markup = g_markup_escape_text(legal->str, -1);
    fputs(markup, out);
}

static char *fit(const char *raw, int cells)
{
    g_autofree char *safe = text_escape(raw);
    return text_cut_end(safe, cells, "…");
}

static void put_text(FILE *out, const char *class, int x, int y, const char *safe)
{
    fprintf(out, "<text class=\"%s\" x=\"%d\" y=\"%d\">", class, x, y);
    put_safe(out, safe);
    fputs("</text>\n", out);
}

static void add_wrapped(GPtrArray *lines, const char *raw)
{
    g_autofree char *safe = text_escape(raw);
    for (const char *rest = safe; *rest; rest += strspn(rest, " ")) {
        char *line = text_cut_end(rest, LONGEST_LINE, "");
        char *space = rest[strlen(line)] ? strrchr(line, ' ') : NULL;
        if (space && space > line)
            *space = '\0';
        rest += strlen(line);
        g_ptr_array_add(lines, line);
    }
}

static GPtrArray *wrap(const GPtrArray *messages, const char *lead)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < messages->len; i++) {
        g_autofree char *message = g_strconcat(lead, messages->pdata[i], NULL);
        add_wrapped(lines, message);
    }
    return lines;
}

static GPtrArray *collect_warnings(const Flame *flame, const FlameLayout *layout)
{
    GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < flame->warnings->len; i++)
        g_ptr_array_add(warnings, g_strdup(flame->warnings->pdata[i]));
    if (layout->too_narrow)
        messages_add(warnings,
                     "%s narrow frames, of up to %s each, are not drawn; they count in their "
                     "callers. A filter such as --function draws a part in more detail.",
                     units_count(layout->too_narrow).text,
                     measure_figure(flame->measure, layout->widest_left_out_amount).text);
    if (layout->too_deep)
        messages_add(warnings,
                     "%s frames below row %d are not drawn; they count in their callers. The "
                     "functions view has them.",
                     units_count(layout->too_deep).text, FLAME_MOST_ROWS);
    return warnings;
}

/* These return the height at which the page goes on. */
static int put_lines(FILE *out, const char *class, int y, const GPtrArray *lines)
{
    for (unsigned i = 0; i < lines->len; i++)
        put_text(out, class, MARGIN, y += LINE_HEIGHT, lines->pdata[i]);
    return y;
}

static void put_key(FILE *out, int *x, int *y, const char *attributes, const char *meaning)
{
    g_autofree char *label = fit(meaning, LONGEST_MEANING);
    int width = SWATCH + 6 + (int)(text_width(label) * CELL);
    if (*x + width > PAGE_WIDTH - MARGIN) {
        *x = MARGIN;
        *y += LINE_HEIGHT;
    }
    fprintf(out, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"2\" %s/>", *x,
            *y - SWATCH + 2, SWATCH, SWATCH, attributes);
    put_text(out, "key", *x + SWATCH + 6, *y, label);
    *x += width + 18;
}

static int put_legend(FILE *out, const Flame *flame, const FlameLayout *layout, int y)
{
    g_autofree bool *is_used = g_new0(bool, flame->paint_count);
    bool has_outline = false;
    for (unsigned i = 0; i < layout->boxes->len; i++) {
        const FlameNode *node = &flame->nodes[g_array_index(layout->boxes, FlameBox, i).node];
        is_used[node->paint] = true;
        has_outline |= node->is_outlined;
    }
    int x = MARGIN;
    for (unsigned i = 0; i < flame->paint_count; i++) {
        g_autofree char *fill = g_strdup_printf("fill=\"%s\"", flame->paints[i].colour);
        if (is_used[i] && flame->paints[i].meaning)
            put_key(out, &x, &y, fill, flame->paints[i].meaning);
    }
    if (has_outline)
        put_key(out, &x, &y, "fill=\"none\" class=\"outlined\"", flame->outline_meaning);
    return y;
}

static void put_tooltip(FILE *out, const Flame *flame, uint32_t node, const char *name)
{
    fputs("<title>", out);
    put_safe(out, name);
    g_autofree char *description = flame->describe(node, flame->context);
    g_auto(GStrv) lines = g_strsplit(description, "\n", 0);
    for (char **line = lines; *line; line++) {
        g_autofree char *safe = fit(*line, LONGEST_NAME);
        fputc('\n', out);
        put_safe(out, safe);
    }
    fputs("</title>", out);
}

/* No locale changes this. */
static Figure pixels(double value)
{
    Figure figure;
    g_ascii_formatd(figure.text, sizeof figure.text, "%.2f", value);
    return figure;
}

static const char *finish_of(const Flame *flame, const FlameNode *node)
{
    static const char *const shades[] = {"", " opacity=\".9\"", " opacity=\".8\"",
                                         " opacity=\".7\""};
    if (node->is_outlined)
        return " class=\"outlined\"";
    return flame->varies_shade ? shades[g_str_hash(node->name) % G_N_ELEMENTS(shades)] : "";
}

static void put_frame(FILE *out, const Flame *flame, const FlameBox *box)
{
    const FlameNode *node = &flame->nodes[box->node];
    double scale = GRAPH_WIDTH / (double)flame->nodes[0].amount;
    double x = (double)box->start_amount * scale, width = (double)node->amount * scale;
    unsigned y = box->row * ROW_HEIGHT;
    g_autofree char *whole_name = text_escape(node->name);
    g_autofree char *name = text_shorten_function(whole_name, LONGEST_NAME, "…");
    fprintf(out, "<g data-start=\"%" G_GINT64_FORMAT "\" data-ns=\"%" G_GINT64_FORMAT "\">",
            box->start_amount, node->amount);
    put_tooltip(out, flame, box->node, name);
    fprintf(out, "<rect x=\"%s\" y=\"%u\" width=\"%s\" height=\"%d\" fill=\"%s\"%s/>",
            pixels(x).text, y, pixels(width).text, ROW_HEIGHT - 1,
            flame->paints[node->paint].colour, finish_of(flame, node));
    int cells = (int)((width - 2 * LABEL_PADDING) / CELL);
    if (cells >= LEAST_LABEL) {
        g_autofree char *label = text_shorten_function(name, cells, "…");
        fprintf(out, "<text x=\"%s\" y=\"%u\">", pixels(x + LABEL_PADDING).text,
                y + ROW_HEIGHT - 6);
        put_safe(out, label);
        fputs("</text>", out);
    }
    fputs("</g>\n", out);
}

static int put_frames(FILE *out, const Flame *flame, const FlameLayout *layout, int y)
{
    fprintf(out, "<g id=\"frames\" transform=\"translate(%d %d)\">\n", MARGIN, y);
    for (unsigned i = 0; i < layout->boxes->len; i++)
        put_frame(out, flame, &g_array_index(layout->boxes, FlameBox, i));
    fputs("</g>\n", out);
    if (layout->boxes->len == 0)
        put_text(out, "subtitle", MARGIN, y + LINE_HEIGHT, "There is no time to draw.");
    return y + (int)layout->rows * ROW_HEIGHT;
}

/* Returns the page's height. */
static int put_page(FILE *out, const Flame *flame)
{
    g_auto(FlameLayout) layout = flame_lay_out(flame);
    g_autofree char *title = fit(flame->title, LONGEST_TITLE);
    g_autofree char *subtitle = fit(flame->subtitle, LONGEST_SUBTITLE);
    g_autoptr(GPtrArray) warnings = collect_warnings(flame, &layout);
    g_autoptr(GPtrArray) warning_lines = wrap(warnings, "! ");
    g_autoptr(GPtrArray) note_lines = wrap(flame->notes, "");
    fputs("<title>", out);
    put_safe(out, title);
    fputs("</title>\n<style>" FLAME_STYLE "</style>\n"
          "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n",
          out);
    int y = MARGIN + LINE_HEIGHT;
    put_text(out, "title", MARGIN, y, title);
    put_text(out, "subtitle", MARGIN, y += LINE_HEIGHT + 6, subtitle);
    y = put_lines(out, "note", y + 4, note_lines);
    if (warning_lines->len > 0)
        y = put_lines(out, "warning", y + 6, warning_lines);
    y = put_legend(out, flame, &layout, y + LINE_HEIGHT + 12);
    return put_frames(out, flame, &layout, y + 12) + MARGIN;
}

void flame_write(const Flame *flame, FILE *out)
{
    /* The height stands at the start, but is known only at the end. */
    g_autofree char *page = NULL;
    size_t size;
    FILE *draft = open_memstream(&page, &size);
    int height = put_page(draft, flame);
    fclose(draft);
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
            "viewBox=\"0 0 %d %d\">\n%s<script><![CDATA[\n%s]]></script>\n</svg>\n",
            PAGE_WIDTH, height, PAGE_WIDTH, height, page, FLAME_SCRIPT);
}
