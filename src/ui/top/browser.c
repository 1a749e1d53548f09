#include "ui/top/browser.h"

#include "analysis/regions/tree.h"
#include "analysis/warnings.h"
#include "ui/top/cells.h"
#include "ui/top/thread_states.h"

#define MOST_TREE_ROWS 5000
#define RECENT_NS (BROWSER_RECENT_SECONDS * INT64_C(1000000000))

static const Column menu_columns[] = {
    {"view", COLUMN_TEXT, "View", false},
    {"purpose", COLUMN_TEXT, "Shows", false},
    {0},
};

const View browser_output = {.name = "output",
                             .purpose = "what the program writes to its terminal"};
const View browser_menu = {.name = "views", .columns = menu_columns};

static Tab *tab_at(const Level *level, unsigned index)
{
    return &g_array_index(level->tabs, Tab, index);
}

static int find_tab(const Level *level, const char *name)
{
    for (unsigned i = 0; i < level->tabs->len; i++)
        if (g_str_equal(tab_at(level, i)->view->name, name))
            return (int)i;
    return -1;
}

static void add_tab(Level *level, const View *view)
{
    if (find_tab(level, view->name) < 0)
        g_array_append_vals(level->tabs, &(Tab){view, sheet_new()}, 1);
}

static bool has_analysis(const Browser *browser, const char *name)
{
    return browser->snapshot && result_has_analysis(browser->snapshot->result, name);
}

static bool has_regions(const Browser *browser)
{
    return browser->snapshot && result_has_regions(browser->snapshot->result);
}

static void add_main_tabs(const Browser *browser, Level *level)
{
    add_tab(level, view_find("functions"));
    add_tab(level, &thread_states);
    const Session *session = browser->session;
    if (session && session->has_command)
        add_tab(level, &browser_output);
    else if (session && !session->attached)
        add_tab(level, view_find("processes"));
    if (has_regions(browser))
        add_tab(level, view_find("regions"));
    static const char *const of_job[] = {"mpi-ranks", "mpi-sites", "mpi-waits"};
    for (size_t i = 0; has_analysis(browser, "mpi") && i < G_N_ELEMENTS(of_job); i++)
        add_tab(level, view_find(of_job[i]));
    if (has_analysis(browser, "watch"))
        add_tab(level, view_find("writes"));
    /* Those that any result can fill come first. */
    static const char *const usual[] = {"lines", "modules", "top-down", "bottom-up",
                                        "loops", "mix",     "annotate"};
    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
        add_tab(level, view_find(usual[i]));
    for (int measured = 1; measured >= 0; measured--)
        for (const View *const *view = views; *view; view++)
            if (!(*view)->needs_function && ((*view)->basis == BASIS_MEASURE) == measured)
                add_tab(level, *view);
}

static void level_free(void *data)
{
    Level *level = data;
    for (unsigned i = 0; i < level->tabs->len; i++)
        sheet_free(tab_at(level, i)->sheet);
    g_array_unref(level->tabs);
    g_free(level->title);
    g_free(level->thread);
    g_free(level->rank);
    g_free(level->region);
    g_free(level->function);
    g_free(level);
}

/* Takes `title`. */
static Level *push_level(Browser *browser, char *title)
{
    Level *level = g_new0(Level, 1);
    level->title = title;
    level->thread = title ? g_strdup(browser_level(browser)->thread) : NULL;
    level->rank = title ? g_strdup(browser_level(browser)->rank) : NULL;
    level->region = title ? g_strdup(browser_level(browser)->region) : NULL;
    level->tabs = g_array_new(false, false, sizeof(Tab));
    g_ptr_array_add(browser->levels, level);
    return level;
}

void browser_init(Browser *browser, Session *session, SourceOptions sources)
{
    *browser = (Browser){.session = session,
                         .sources = sources,
                         .levels = g_ptr_array_new_with_free_func(level_free),
                         .warnings = g_ptr_array_new_with_free_func(g_free)};
    add_main_tabs(browser, push_level(browser, NULL));
}

static void drop_table(Browser *browser)
{
    for (unsigned i = 0; i < browser->levels->len; i++) {
        const Level *level = browser->levels->pdata[i];
        for (unsigned tab = 0; tab < level->tabs->len; tab++)
            sheet_load(tab_at(level, tab)->sheet, NULL);
    }
    g_clear_pointer(&browser->table, table_free);
    g_clear_pointer(&browser->selection, selection_free);
    g_clear_pointer(&browser->table_failure, g_free);
}

void browser_deinit(Browser *browser)
{
    drop_table(browser);
    browser_cover(browser, NULL, NULL);
    g_ptr_array_unref(browser->levels);
    g_ptr_array_unref(browser->warnings);
    snapshot_free(browser->snapshot);
    g_free(browser->read_failure);
}

Level *browser_level(const Browser *browser)
{
    return browser->levels->pdata[browser->levels->len - 1];
}

Tab *browser_tab(const Browser *browser)
{
    return tab_at(browser_level(browser), browser_level(browser)->tab);
}

bool browser_is_recording(const Browser *browser)
{
    return browser->session && (!browser->snapshot || browser->snapshot->is_growing) &&
           browser->session->failure->len == 0;
}

static Measure browser_measure(const Browser *browser)
{
    return browser_tab(browser)->view->basis == BASIS_MEASURE ? browser->measure : MEASURE_CPU;
}

bool browser_shows_recent(const Browser *browser)
{
    /* The figures of the heap and of regions are sums over the whole run. */
    Basis basis = browser_tab(browser)->view->basis;
    if (basis == BASIS_HEAP || basis == BASIS_REGIONS || measure_is_heap(browser_measure(browser)))
        return false;
    return browser->span == SPAN_FITTING ? browser_is_recording(browser)
                                         : browser->span == SPAN_RECENT;
}

bool browser_shows_code(const Browser *browser)
{
    return browser->table && browser_tab(browser)->view == view_find("annotate");
}

static Table *list_views(const Browser *browser)
{
    Table *table = table_new(browser_menu.name, menu_columns);
    const Level *first = browser->levels->pdata[0];
    for (unsigned i = 0; i < first->tabs->len; i++)
        TABLE_ADD(table, {.text = tab_at(first, i)->view->name},
                  {.text = tab_at(first, i)->view->purpose});
    return table;
}

static Table *run_view(Browser *browser, const View *view, GError **error)
{
    const Snapshot *snapshot = browser->snapshot;
    const Level *level = browser_level(browser);
    char *threads[] = {level->thread, NULL}, *functions[] = {level->function, NULL};
    Filter filter = FILTER_NONE;
    filter.names[FILTER_THREAD] = level->thread ? threads : NULL;
    filter.names[FILTER_FUNCTION] = level->function ? functions : NULL;
    char *ranks[] = {level->rank, NULL};
    filter.names[FILTER_RANK] = level->rank ? ranks : NULL;
    char *regions[] = {level->region, NULL};
    filter.names[FILTER_REGION] = level->region ? regions : NULL;
    filter.sources = browser->sources;
    filter.measure = browser_measure(browser);
    if (browser_shows_recent(browser) && snapshot->elapsed_ns > RECENT_NS) {
        filter.from_ns = snapshot->elapsed_ns - RECENT_NS;
        /* The file may be ahead of the snapshot by now. */
        filter.to_ns = snapshot->is_growing ? snapshot->elapsed_ns : FILTER_NO_END;
    }
    browser->selection = selection_new(snapshot->result, &filter, error);
    Query query = {browser->selection, view->columns[0].type == COLUMN_DEPTH ? MOST_TREE_ROWS : 0};
    return browser->selection ? view_run(view, &query, error) : NULL;
}

/* Under a function, the lines that merely lead to it would bury its own. */
static void drop_lines_of_callers(Table *table, const char *function, Measure measure)
{
    g_autofree char *own = g_strconcat("self", unit_suffix(measure_facts(measure)->unit), NULL);
    int name = cells_find_column(table, "function"), self = cells_find_column(table, own);
    g_autoptr(GArray) all = g_array_copy(table->rows);
    g_array_set_size(table->rows, 0);
    for (unsigned i = 0; i < all->len; i++) {
        const Cell *row = (const Cell *)all->data + (size_t)i * table->column_count;
        if (row[self].integer > 0 || g_str_equal(row[name].text, function))
            table_add(table, row, table->column_count);
    }
}

static void adapt_lines(const Browser *browser)
{
    const Level *level = browser_level(browser);
    if (level->function)
        drop_lines_of_callers(browser->table, level->title, browser_measure(browser));
    if (browser_is_recording(browser))
        messages_add(browser->table->notes, "The lines' text comes when the recording ends.");
}

static void collect_warnings(Browser *browser)
{
    const GPtrArray *all = browser->table->warnings;
    g_ptr_array_set_size(browser->warnings, 0);
    for (unsigned i = 0; i < all->len; i++) {
        /* The header says as much, and here it is no fault. */
        bool is_expected = browser_is_recording(browser) &&
                           g_str_has_prefix(all->pdata[i], "This result is unfinished");
        if (!is_expected)
            g_ptr_array_add(browser->warnings, g_strdup(all->pdata[i]));
    }
    warnings_add_grade(&browser->snapshot->result->run, browser->warnings);
}

void browser_update(Browser *browser)
{
    drop_table(browser);
    const Tab *tab = browser_tab(browser);
    g_autoptr(GError) error = NULL;
    if (tab->view == &browser_menu)
        browser->table = list_views(browser);
    else if (tab->view->fill && browser->snapshot &&
             (browser->table = run_view(browser, tab->view, &error)))
        collect_warnings(browser);
    if (browser->table && tab->view == view_find("lines"))
        adapt_lines(browser);
    browser->table_failure = error ? g_strdup(error->message) : NULL;
    sheet_load(tab->sheet, browser_shows_code(browser) ? NULL : browser->table);
}

/* Their order depends on the result, which was not known at first. */
static void remake_first_tabs(Browser *browser)
{
    const char *in_sight = browser_tab(browser)->view->name;
    g_ptr_array_set_size(browser->levels, 0);
    Level *level = push_level(browser, NULL);
    add_main_tabs(browser, level);
    level->tab = (unsigned)find_tab(level, in_sight);
}

void browser_show(Browser *browser, Snapshot *snapshot)
{
    drop_table(browser);
    bool is_first = !browser->snapshot, had_regions = has_regions(browser);
    snapshot_free(browser->snapshot);
    browser->snapshot = snapshot;
    bool has_own_tabs = has_analysis(browser, "mpi") || has_analysis(browser, "watch");
    if (((is_first && has_own_tabs) || has_regions(browser) != had_regions) &&
        browser->levels->len == 1)
        remake_first_tabs(browser);
    browser_update(browser);
}

bool browser_go_to(Browser *browser, const char *name)
{
    for (unsigned i = browser->levels->len; i-- > 0;) {
        Level *level = browser->levels->pdata[i];
        if (find_tab(level, name) < 0)
            continue;
        level->tab = (unsigned)find_tab(level, name);
        g_ptr_array_set_size(browser->levels, (int)i + 1);
        browser_cover(browser, NULL, NULL);
        browser_update(browser);
        return true;
    }
    return false;
}

void browser_open_thread(Browser *browser, int64_t tid, const char *name)
{
    Level *level =
        push_level(browser, g_strdup_printf("thread %" G_GINT64_FORMAT " %s", tid, name));
    g_free(level->thread);
    level->thread = g_strdup_printf("%" G_GINT64_FORMAT, tid);
    add_main_tabs(browser, level);
    browser_update(browser);
}

void browser_open_rank(Browser *browser, int64_t rank)
{
    Level *level = push_level(browser, g_strdup_printf("rank %" G_GINT64_FORMAT, rank));
    g_free(level->rank);
    level->rank = g_strdup_printf("%" G_GINT64_FORMAT, rank);
    add_main_tabs(browser, level);
    browser_update(browser);
}

void browser_open_region(Browser *browser, const char *name)
{
    Level *level = push_level(browser, g_strdup_printf("region %s", name));
    g_free(level->region);
    level->region = g_strdup(name);
    add_main_tabs(browser, level);
    browser_update(browser);
}

void browser_open_function(Browser *browser, const char *name, const char *signature)
{
    const View *from = browser_tab(browser)->view;
    Level *level = push_level(browser, g_strdup(name));
    level->function = g_strdup(signature ?: name);
    for (const View *const *view = views; *view; view++)
        if ((*view)->needs_function)
            add_tab(level, *view);
    add_tab(level, view_find("annotate"));
    add_tab(level, view_find("lines"));
    /* A walk up or down goes on in its direction. */
    level->tab = (unsigned)find_tab(level, from->needs_function ? from->name : "callers");
    browser_update(browser);
}

void browser_open_menu(Browser *browser)
{
    if (browser_tab(browser)->view == &browser_menu)
        return;
    add_tab(push_level(browser, g_strdup(browser_menu.name)), &browser_menu);
    browser_update(browser);
}

void browser_go_back(Browser *browser)
{
    if (browser->levels->len == 1)
        return;
    g_ptr_array_set_size(browser->levels, (int)browser->levels->len - 1);
    browser_update(browser);
}

void browser_cover(Browser *browser, const char *title, Leaflet *leaflet)
{
    g_clear_pointer(&browser->leaflet, leaflet_free);
    browser->leaflet = leaflet;
    browser->leaflet_title = title;
    browser->first_line = 0;
}
