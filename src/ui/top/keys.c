#include "ui/top/keys.h"

#include "analysis/hardware/event.h"
#include "ui/top/cells.h"
#include "ui/top/thread_states.h"

#define FAR (1 << 30)

static void show_help(Browser *browser)
{
    static const char *const help[][2] = {
        {"Up Down j k", "Select a row; also PgUp, PgDn, Home and End"},
        {"Enter", "A function's callers, callees and lines; only this thread or rank"},
        {"a", "A function's source and instructions"},
        {"Esc", "Go back"},
        {"Tab Left Right", "The next or the previous view"},
        {"f t o v", "Functions, threads, the program's output, or all views"},
        {"/", "Keep the rows that contain a text"},
        {"s S I", "Sort by the next or the previous column; invert the order"},
        {"Space", "Fold or unfold a branch of a tree, or the cold instructions"},
        {"i", "All about the selected row, with names in full"},
        {"r", "The last " G_STRINGIFY(BROWSER_RECENT_SECONDS) " seconds, or the whole run"},
        {"m", "Weigh by CPU time, waits, wall time, memory or an event"},
        {"w", "Warnings: what to know before trusting these figures"},
        {"p", "Pause the screen; the recording goes on"},
        {"K", "Keep the result, as PROGRAM.N.dwell"},
        {"q", "Leave; asks first if the program is still running"},
        {"Ctrl-C", "Interrupt the program and leave; with -p it runs on"},
    };
    Leaflet *leaflet = leaflet_new();
    for (size_t i = 0; i < G_N_ELEMENTS(help); i++)
        leaflet_add(leaflet, INK_ACCENT, help[i][0], help[i][1]);
    leaflet_add(leaflet, INK_PLAIN, NULL, "");
    leaflet_add(leaflet, INK_FAINT, NULL,
                "Self is the time in a function's own code, and total includes what it calls. A "
                "thread is ready while it waits for a CPU, and blocked while it waits for anything "
                "else.");
    browser_cover(browser, "Keys", leaflet);
}

static void show_warnings(Browser *browser)
{
    Leaflet *leaflet = leaflet_new();
    const char *failures[] = {browser->session ? browser->session->failure->str : NULL,
                              browser->read_failure};
    for (size_t i = 0; i < G_N_ELEMENTS(failures); i++) {
        g_autofree char *text = g_strdelimit(g_strdup(failures[i] ?: ""), "\n", ' ');
        if (*text)
            leaflet_add(leaflet, INK_FAILURE, "!", text);
    }
    leaflet_add_all(leaflet, INK_WARNING, "!", browser->warnings);
    if (leaflet_height(leaflet) == 0)
        leaflet_add(leaflet, INK_PLAIN, NULL, "There are none.");
    browser_cover(browser, "Warnings", leaflet);
}

static void show_row(Browser *browser)
{
    const Cell *row = sheet_selected(browser_tab(browser)->sheet);
    if (!row)
        return;
    Leaflet *leaflet = leaflet_new();
    leaflet_add_row(leaflet, browser->table, row, true);
    leaflet_add(leaflet, INK_PLAIN, NULL, "");
    leaflet_add_all(leaflet, INK_FAINT, NULL, browser->table->notes);
    leaflet_add_all(leaflet, INK_PLAIN, NULL, browser->table->details);
    browser_cover(browser, "The selected row", leaflet);
}

/* The column that names a row's function, or -1. A wait's stack says more than its callers' CPU
 * time would, so views of waits have none. */
static int function_column(const Browser *browser)
{
    return browser->table && browser_tab(browser)->view->basis != BASIS_WAITS
               ? cells_find_column(browser->table, "function")
               : -1;
}

static const char *text_in(const Browser *browser, const Cell *row, const char *name)
{
    int column = cells_find_column(browser->table, name);
    return column < 0 ? NULL : row[column].text;
}

static bool is_region(const Browser *browser, const Cell *row)
{
    bool is_of_regions = browser_tab(browser)->view->basis == BASIS_REGIONS;
    const char *kind = is_of_regions ? text_in(browser, row, "kind") : NULL;
    return g_strcmp0(kind, "region") == 0 || g_strcmp0(kind, "frame") == 0;
}

const char *keys_enter_means(const Browser *browser)
{
    const View *view = browser_tab(browser)->view;
    if (view == &browser_output)
        return browser->session->program_runs ? "type to it" : NULL;
    if (view == &browser_menu || view == &thread_states || view == view_find("mpi-ranks"))
        return view == &browser_menu ? "show" : "narrow";
    if (browser_shows_code(browser))
        return NULL;
    const Cell *row = sheet_selected(browser_tab(browser)->sheet);
    if (row && is_region(browser, row))
        return "narrow";
    if (function_column(browser) < 0)
        return "details";
    return view->needs_function ? view->name : "callers";
}

static void enter(Browser *browser)
{
    const Tab *tab = browser_tab(browser);
    if (tab->view == &browser_output && browser->session->program_runs) {
        browser->mode = MODE_TYPING;
        browser->output_back = 0;
    }
    const Cell *row = sheet_selected(tab->sheet);
    if (!row)
        return;
    sheet_move(tab->sheet, 0);
    if (tab->view == &browser_menu)
        browser_go_to(browser, row[0].text);
    else if (tab->view == &thread_states)
        browser_open_thread(browser, row[cells_find_column(browser->table, "tid")].integer,
                            text_in(browser, row, "name"));
    else if (tab->view == view_find("mpi-ranks"))
        browser_open_rank(browser, row[cells_find_column(browser->table, "rank")].integer);
    else if (is_region(browser, row))
        browser_open_region(browser, text_in(browser, row, "name"));
    else if (function_column(browser) >= 0 && row[function_column(browser)].text)
        browser_open_function(browser, row[function_column(browser)].text,
                              text_in(browser, row, "signature"));
    else
        show_row(browser);
}

static void annotate(Browser *browser)
{
    const Cell *row = sheet_selected(browser_tab(browser)->sheet);
    if (row && function_column(browser) >= 0 && row[function_column(browser)].text)
        enter(browser);
    browser_go_to(browser, "annotate");
}

static void search_for(Sheet *sheet, size_t length, gunichar more)
{
    g_string_truncate(sheet->search, length);
    if (more)
        g_string_append_unichar(sheet->search, more);
    if (sheet->search->len > 0)
        sheet_rewind(sheet);
    sheet_arrange(sheet);
}

static void go_back(Browser *browser)
{
    Sheet *sheet = browser_tab(browser)->sheet;
    if (sheet->search->len > 0)
        search_for(sheet, 0, 0);
    else
        browser_go_back(browser);
}

static void turn_tab(Browser *browser, int step)
{
    Level *level = browser_level(browser);
    level->tab = (level->tab + level->tabs->len + step) % level->tabs->len;
    browser->first_line = 0;
    browser_update(browser);
}

/* Returns whether the key is one that moves. */
static bool scroll(Browser *browser, gunichar key)
{
    int page = MAX(browser->page_height - 1, 1);
    const struct {
        gunichar key, letter;
        int lines;
    } moves[] = {
        {PRESS_UP, 'k', -1},
        {PRESS_DOWN, 'j', 1},
        {PRESS_PAGE_UP, PRESS_CONTROL('b'), -page},
        {PRESS_PAGE_DOWN, PRESS_CONTROL('f'), page},
        {PRESS_HOME, 'g', -FAR},
        {PRESS_END, 'G', FAR},
    };
    size_t i = 0;
    while (i < G_N_ELEMENTS(moves) && key != moves[i].key && key != moves[i].letter)
        i++;
    if (i == G_N_ELEMENTS(moves))
        return false;
    int64_t lines = moves[i].lines;
    browser->first_line = (int)CLAMP(browser->first_line + lines, 0, FAR);
    if (browser->leaflet)
        return true;
    if (browser_tab(browser)->view == &browser_output)
        browser->output_back = (int)CLAMP(browser->output_back - lines, 0, FAR);
    else if (lines == -FAR)
        sheet_rewind(browser_tab(browser)->sheet);
    else
        sheet_move(browser_tab(browser)->sheet, lines);
    return true;
}

static void press_in_search(Browser *browser, gunichar key)
{
    Sheet *sheet = browser_tab(browser)->sheet;
    const char *typed = sheet->search->str;
    const char *last = g_utf8_find_prev_char(typed, typed + sheet->search->len);
    if (key == PRESS_ESCAPE || key == PRESS_CONTROL('u'))
        search_for(sheet, 0, 0);
    else if (key == PRESS_BACKSPACE)
        search_for(sheet, last ? (size_t)(last - typed) : 0, 0);
    else if (key < PRESS_UP && g_unichar_isprint(key))
        search_for(sheet, sheet->search->len, key);
    else
        scroll(browser, key);
    if (key == PRESS_ESCAPE || key == PRESS_ENTER)
        browser->mode = MODE_BROWSING;
}

static void answer(Browser *browser, gunichar key)
{
    if (key == 'y')
        session_signal(browser->session, SIGINT);
    browser->mode = key == 'y' || key == 'n' ? MODE_LEAVING : MODE_BROWSING;
}

/* The fixed measures that the result has, and then its sampled events. */
static Measure next_measure(const Result *result, Measure measure)
{
    Measure end = result_has_analysis(result, "heap") ? MEASURES : MEASURE_ALLOCATIONS;
    if (measure + 1 < end)
        return measure + 1;
    Counts counts = counts_of_result(result);
    g_autoptr(GArray) events = counts_events(&counts);
    bool is_past = !measure_is_event(measure);
    for (unsigned i = 0; i < events->len; i++) {
        const Event *event = &g_array_index(events, Event, i);
        if (is_past && event->is_sampled)
            return measure_of_event(event->name);
        is_past |= measure_of_event(event->name) == measure;
    }
    return MEASURE_CPU;
}

static void turn_measure(Browser *browser)
{
    if (browser_tab(browser)->view->basis != BASIS_MEASURE) {
        browser->remark = "This view has no choice of measure; functions and call trees have.";
        return;
    }
    browser->measure =
        browser->snapshot ? next_measure(browser->snapshot->result, browser->measure) : MEASURE_CPU;
    browser_update(browser);
}

static void toggle_keeping(Browser *browser)
{
    browser->wants_result = !browser->wants_result;
    browser->remark = !browser->is_temporary ? "This result stays where it is."
                      : browser->wants_result
                          ? "The result will be kept in this folder when you leave."
                          : "The result will be removed when you leave.";
}

static void press_on_sheet(Browser *browser, gunichar key)
{
    Sheet *sheet = browser_tab(browser)->sheet;
    if (key == ' ' && browser_shows_code(browser)) {
        browser->shows_cold_code = !browser->shows_cold_code;
    } else if (key == '/' && browser_tab(browser)->view != &browser_output &&
               !browser_shows_code(browser)) {
        browser->mode = MODE_SEARCHING;
    } else if (key == 's' || key == '>' || key == 'S' || key == '<') {
        sheet_sort_by_next(sheet, key == 's' || key == '>' ? 1 : -1);
    } else if (key == 'I') {
        sheet->is_reversed = !sheet->is_reversed;
        sheet_arrange(sheet);
    } else if (key == ' ') {
        sheet_toggle_fold(sheet);
    } else if (key == 'i') {
        show_row(browser);
    } else if (key == PRESS_ENTER) {
        enter(browser);
    } else if (key == PRESS_ESCAPE || key == PRESS_BACKSPACE) {
        go_back(browser);
    }
}

static void press_in_tab(Browser *browser, gunichar key)
{
    switch (key) {
    case '\t':
    case 'l':
    case PRESS_RIGHT:
        turn_tab(browser, 1);
        break;
    case PRESS_BACK_TAB:
    case 'h':
    case PRESS_LEFT:
        turn_tab(browser, -1);
        break;
    case 'f':
    case 't':
        browser_go_to(browser, key == 'f' ? "functions" : thread_states.name);
        break;
    case 'o':
        if (!browser_go_to(browser, browser_output.name))
            browser->remark = "Only a program that top has launched shows its output here.";
        break;
    case 'a':
        annotate(browser);
        break;
    case 'v':
        browser_open_menu(browser);
        break;
    case 'r':
        browser->span = browser_shows_recent(browser) ? SPAN_WHOLE : SPAN_RECENT;
        browser_update(browser);
        break;
    case 'm':
        turn_measure(browser);
        break;
    case 'p':
        browser->is_paused =
            !browser->is_paused && (!browser->snapshot || browser->snapshot->is_growing);
        break;
    case 'K':
        toggle_keeping(browser);
        break;
    case 'w':
    case '!':
        show_warnings(browser);
        break;
    case '?':
        show_help(browser);
        break;
    case 'q':
        browser->mode =
            browser->session && browser->session->program_runs ? MODE_ASKING : MODE_LEAVING;
        break;
    default:
        press_on_sheet(browser, key);
    }
}

void keys_press(Browser *browser, gunichar key)
{
    browser->remark = NULL;
    if (key == PRESS_CONTROL('l'))
        canvas_reset();
    else if (browser->mode == MODE_SEARCHING)
        press_in_search(browser, key);
    else if (browser->mode == MODE_ASKING)
        answer(browser, key);
    else if (scroll(browser, key))
        return;
    else if (browser->leaflet)
        browser_cover(browser, NULL, NULL);
    else
        press_in_tab(browser, key);
}
