#include "ui/top/layout.h"

#include <string.h>

#include "output/text.h"
#include "ui/top/grid.h"
#include "ui/top/header.h"
#include "ui/top/keys.h"
#include "ui/top/listing.h"

#define ROOMY_HEIGHT 20
#define LEAST_FULL_HEIGHT 10
#define OUTPUT_BYTES (256 << 10)
#define BYTES_FOR_A_LINE 1024
#define WIDEST_STEP 40

/* What the figures are of, as in "CPU time · last 5 s". */
static char *describe_scope(const Browser *browser)
{
    const View *view = browser_tab(browser)->view;
    if (!view->fill)
        return g_strdup("");
    const char *span = browser_shows_recent(browser)
                           ? "last " G_STRINGIFY(BROWSER_RECENT_SECONDS) " s"
                           : "whole run";
    return view->basis == BASIS_MEASURE ? g_strconcat(measure_facts(browser->measure)->noun,
                                                      canvas_glyphs()->separator, span, NULL)
                                        : g_strdup(span);
}

static const char *tab_name(const Level *level, unsigned index)
{
    return g_array_index(level->tabs, Tab, index).view->name;
}

static void draw_tabs(const Browser *browser, int y)
{
    const Level *level = browser_level(browser);
    g_autofree char *scope = describe_scope(browser);
    Pen pen = pen_at(y);
    pen.x = pen.end - 1 - text_width(scope);
    int end = pen.x - 1;
    if (end > (int)strlen(tab_name(level, level->tab)) + 2)
        pen_put(&pen, INK_STRONG, scope);
    else
        end = pen.end;

    /* From as far left as leaves the chosen tab, and a hint of the next, in sight. */
    unsigned first = level->tab;
    int width = (int)strlen(tab_name(level, first)) + 6;
    while (first > 0 && (width += (int)strlen(tab_name(level, first - 1)) + 2) <= end)
        first--;
    pen = (Pen){.y = y, .end = end};
    pen_put(&pen, INK_FAINT, first > 0 ? canvas_symbol("‹", "<") : "");
    for (unsigned i = first; i < level->tabs->len; i++) {
        if (i > level->tab && (int)strlen(tab_name(level, i)) + 3 > pen_room(&pen)) {
            pen_put(&pen, INK_FAINT, canvas_symbol("›", ">"));
            break;
        }
        pen_print(&pen, i == level->tab ? INK_CHOSEN : INK_PLAIN, " %s ", tab_name(level, i));
    }
}

/* The steps that led here; the earliest give way. */
static void draw_trail(const Browser *browser, int y)
{
    const char *ellipsis = canvas_glyphs()->ellipsis;
    g_autoptr(GString) trail = g_string_new("all");
    for (unsigned i = 1; i < browser->levels->len; i++) {
        const Level *level = browser->levels->pdata[i];
        g_autofree char *safe = text_escape(level->title);
        g_autofree char *step = text_shorten_function(safe, WIDEST_STEP, ellipsis);
        g_string_append_printf(trail, " %s %s", canvas_symbol("›", ">"), step);
    }
    Pen pen = pen_at(y);
    g_autofree char *fitted = text_cut_start(trail->str, MAX(pen.end - 2, 0), ellipsis);
    pen_print(&pen, INK_STRONG, " %s", fitted);
}

static void draw_output(Browser *browser, Area area)
{
    int64_t wanted = ((int64_t)browser->output_back + area.height) * BYTES_FOR_A_LINE;
    g_autoptr(GPtrArray) lines =
        transcript_lines(browser->session->transcript, MIN(wanted, OUTPUT_BYTES));
    bool is_empty = lines->len == 1 && !*(char *)lines->pdata[0];
    int hidden = MAX((int)lines->len - area.height, 0);
    browser->output_back = MIN(browser->output_back, hidden);
    int first = hidden - browser->output_back;
    Pen pen = pen_at(area.top);
    for (int i = 0; i < MIN(area.height, (int)lines->len); i++) {
        pen = pen_at(area.top + i);
        pen_put(&pen, INK_PLAIN, lines->pdata[first + i]);
    }
    if (browser->mode == MODE_TYPING)
        pen_put(&pen, INK_CHOSEN, " ");
    else if (is_empty)
        pen_put(&pen, INK_FAINT, " The program has written nothing to its terminal.");
}

/* A prompt or a complaint should not go unseen. Returns whether there was a line. */
static bool draw_last_output(const Browser *browser, int y)
{
    g_autoptr(GPtrArray) lines = transcript_lines(browser->session->transcript, BYTES_FOR_A_LINE);
    for (unsigned i = lines->len; i-- > 0;) {
        if (!*g_strchomp(lines->pdata[i]))
            continue;
        Pen pen = pen_at(y);
        pen_put(&pen, INK_ACCENT, " output ");
        pen_put(&pen, INK_FAINT, lines->pdata[i]);
        return true;
    }
    return false;
}

static void explain_emptiness(const Browser *browser, Leaflet *leaflet)
{
    const Sheet *sheet = browser_tab(browser)->sheet;
    g_autofree char *failure = g_strdup(browser->table_failure ?: browser->read_failure);
    leaflet_add(leaflet, INK_PLAIN, NULL, "");
    if (!browser->table) {
        leaflet_add(leaflet, failure ? INK_FAILURE : INK_FAINT, NULL,
                    failure ? g_strdelimit(failure, "\n", ' ') : "Nothing has been recorded yet.");
    } else if (browser->table->rows->len > 0 && sheet->search->len > 0) {
        leaflet_add(leaflet, INK_PLAIN, NULL, "No row contains that text. Esc shows them all.");
    } else {
        leaflet_add(leaflet, INK_PLAIN, NULL,
                    browser->selection->has_range
                        ? "No rows in these seconds; r shows the whole run."
                        : "No rows.");
        leaflet_add_all(leaflet, INK_FAINT, NULL, browser->table->notes);
        leaflet_add_all(leaflet, INK_WARNING, "!", browser->warnings);
    }
}

static bool has_headings(const Table *table)
{
    const Column *column = table->columns;
    while (column->name && !column->heading)
        column++;
    return column->name != NULL;
}

static void draw_view(Browser *browser, Area area)
{
    Sheet *sheet = browser_tab(browser)->sheet;
    const Cell *row = sheet_selected(sheet);
    g_autoptr(Leaflet) leaflet = leaflet_new();
    if (!row || !has_headings(browser->table)) {
        if (row)
            leaflet_add_row(leaflet, browser->table, row, true);
        else
            explain_emptiness(browser, leaflet);
        leaflet_draw(leaflet, area, &browser->first_line);
        return;
    }
    leaflet_add_row(leaflet, browser->table, row, false);
    leaflet_add_all(leaflet, INK_FAINT, NULL, browser->table->notes);
    int wanted = leaflet_height(leaflet);
    int below = MIN(wanted, MAX(area.height / 4, area.height - (int)sheet_length(sheet) - 2));
    grid_draw(sheet, (Area){area.top, area.height - below});
    leaflet_draw(leaflet, (Area){area.top + area.height - below, below}, &(int){0});
}

/* Leaves it out if it does not fit, or has no meaning. */
static void put_hint(Pen *pen, const char *key, const char *meaning)
{
    if (!meaning || (int)(strlen(key) + strlen(meaning)) + 3 > pen_room(pen))
        return;
    pen_print(pen, INK_ACCENT, " %s", key);
    pen_print(pen, INK_FAINT, " %s ", meaning);
}

static void put_usual_hints(const Browser *browser, Pen *pen)
{
    const Tab *tab = browser_tab(browser);
    bool is_tree = browser->table && table_is_tree(browser->table);
    bool is_live = browser_is_recording(browser);
    put_hint(pen, "?", "help");
    put_hint(pen, "q", "quit");
    put_hint(pen, "Enter", keys_enter_means(browser));
    if (tab->sheet->search->len > 0)
        pen_print(pen, INK_WARNING, " /%s ", tab->sheet->search->str);
    put_hint(pen, "Esc",
             tab->sheet->search->len > 0 ? "all"
             : browser->levels->len > 1  ? "back"
                                         : NULL);
    put_hint(pen, "Tab", "view");
    if (!tab->view->fill)
        return;
    put_hint(pen, "r", !is_live ? NULL : browser_shows_recent(browser) ? "whole run" : "recent");
    put_hint(pen, "p", browser->is_paused ? "resume" : is_live ? "pause" : NULL);
    if (browser_shows_code(browser)) {
        put_hint(pen, "Space", browser->shows_cold_code ? "fold" : "unfold");
    } else {
        put_hint(pen, "/", "search");
        put_hint(pen, is_tree ? "Space" : "s", is_tree ? "fold" : "sort");
        put_hint(pen, "a", tab->view->basis == BASIS_MEASURE ? "annotate" : NULL);
    }
    put_hint(pen, "m", tab->view->basis == BASIS_MEASURE ? "measure" : NULL);
    put_hint(pen, "K", browser->is_temporary && !browser->wants_result ? "keep" : NULL);
    put_hint(pen, "v", "all views");
}

static void draw_foot(const Browser *browser, int y)
{
    Pen pen = pen_at(y);
    if (browser->mode == MODE_SEARCHING) {
        pen_print(&pen, INK_STRONG, " /%s", browser_tab(browser)->sheet->search->str);
        pen_put(&pen, INK_CHOSEN, " ");
        put_hint(&pen, " Enter", "keep");
        put_hint(&pen, "Esc", "cancel");
    } else if (browser->mode == MODE_TYPING) {
        put_hint(&pen, "Ctrl-]", "back");
        pen_put(&pen, INK_WARNING, " Every other key goes to the program.");
    } else if (browser->mode == MODE_ASKING) {
        pen_put(&pen, INK_WARNING, " Interrupt the program? ");
        put_hint(&pen, "y", "yes");
        put_hint(&pen, "n", "let it run without the screen");
        put_hint(&pen, "Esc", "stay");
    } else if (browser->remark) {
        pen_print(&pen, INK_WARNING, " %s", browser->remark);
    } else if (browser->leaflet) {
        put_hint(&pen, "Esc", "back");
        put_hint(&pen, "Up Down", "scroll");
    } else {
        put_usual_hints(browser, &pen);
    }
}

static void draw_body(Browser *browser, Area area)
{
    if (browser->leaflet) {
        Pen pen = pen_at(area.top);
        pen_print(&pen, INK_CHOSEN, " %s ", browser->leaflet_title);
        leaflet_draw(browser->leaflet, (Area){area.top + 1, area.height - 1}, &browser->first_line);
        return;
    }
    draw_tabs(browser, area.top);
    area = (Area){area.top + 1, area.height - 1};
    if (browser_tab(browser)->view == &browser_output) {
        draw_output(browser, area);
        return;
    }
    if (browser->session && area.height >= LEAST_FULL_HEIGHT)
        area.height -= draw_last_output(browser, area.top + area.height - 1);
    if (browser_shows_code(browser))
        listing_draw(browser, area);
    else
        draw_view(browser, area);
}

void layout_draw(Browser *browser)
{
    int height = canvas_height();
    int top = height >= LEAST_FULL_HEIGHT ? HEADER_HEIGHT : 1;
    canvas_clear();
    header_draw(browser, top);
    if (browser->levels->len > 1)
        draw_trail(browser, top);
    top += browser->levels->len > 1 || height >= ROOMY_HEIGHT;
    browser->page_height = height - top - 3;
    if (height - top > 2)
        draw_body(browser, (Area){top, height - top - 1});
    if (height > 1)
        draw_foot(browser, height - 1);
    canvas_show();
}
