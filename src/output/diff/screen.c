#include "output/diff/screen.h"

#include <math.h>
#include <string.h>

#include "analysis/diff/tables.h"
#include "analysis/view.h"
#include "output/screen.h"
#include "output/text.h"

#define PIPE_WIDTH 80
#define WIDEST_SCREEN 120
#define ROWS_PER_VERDICT 8
#define REGION_ROWS 5
#define LEAST_ROWS 3
#define CHANGE_WIDTH 6
#define MARGIN_WIDTH 7
#define WIDTH_FOR_TIMES 72
#define CALLER_LINES 2
#define ENOUGH_RUNS 3
#define ADVISED_RUNS 5

typedef struct {
    Terminal *terminal;
    const Diff *diff;
    Grouping grouping;
} DiffScreen;

static const Style styles[VERDICTS] = {
    [VERDICT_SLOWER] = STYLE_FAILURE,
    [VERDICT_FASTER] = STYLE_ACCENT,
    [VERDICT_MAYBE_SLOWER] = STYLE_WARNING,
    [VERDICT_NOISE] = STYLE_FAINT,
};

static void put_section_heading(const DiffScreen *screen, Verdict verdict)
{
    const Runs *runs = screen->diff->runs;
    Terminal *terminal = screen->terminal;
    bool is_exact = runs_are_noiseless(runs);
    g_autofree char *heading =
        g_strdelimit(g_strdup(verdict_name(verdict, runs->measure)), "-", ' ');
    heading[0] = g_ascii_toupper(heading[0]);
    g_autofree char *figures =
        g_strdup_printf("change, %sand %s before and after", is_exact ? "" : "noise, ",
                        measure_facts(runs->measure)->amount);
    if (verdict <= VERDICT_FASTER)
        screen_put_heading(terminal, heading, figures);
    else if (verdict <= VERDICT_MAYBE_FASTER)
        screen_put_heading(terminal, heading, "beyond sampling noise, but runs can differ as much");
    else if (verdict == VERDICT_FOLLOWS)
        screen_put_heading(terminal, "Consequences", "the changes above account for these");
    else
        screen_put_heading(terminal, is_exact ? "Too small to mark" : "Within noise",
                           "the largest differences");
}

static void put_side(const DiffScreen *screen, Side side, int width)
{
    Terminal *terminal = screen->terminal;
    unsigned others = screen->diff->runs->on_side[side] - 1;
    g_autofree char *more = others ? g_strdup_printf(" and %u more", others) : g_strdup("");
    g_autofree char *path = text_escape(runs_first(screen->diff->runs, side)->result->path);
    g_autofree char *fitted =
        text_cut_start(path, MAX(width - text_width(more), width / 2), terminal->glyphs->ellipsis);
    terminal_put(terminal, STYLE_STRONG, fitted);
    if (text_width(fitted) + text_width(more) <= width)
        terminal_put(terminal, STYLE_PLAIN, more);
}

static void put_arrow(Terminal *terminal)
{
    terminal_move_to(terminal, terminal->column + 1);
    terminal_put(terminal, STYLE_FAINT, terminal->glyphs->arrow);
    terminal_move_to(terminal, terminal->column + 1);
}

static void put_title(const DiffScreen *screen)
{
    Terminal *terminal = screen->terminal;
    terminal_put(terminal, STYLE_ACCENT, "Dwell diff  ");
    put_side(screen, BEFORE, (terminal->width - terminal->column) / 2 - 2);
    put_arrow(terminal);
    put_side(screen, AFTER, terminal->width - terminal->column);
    terminal_end_line(terminal);
}

static void put_verdict(const DiffScreen *screen)
{
    Terminal *terminal = screen->terminal;
    const Diff *diff = screen->diff;
    bool is_worse = diff_whole_verdict(diff) == VERDICT_SLOWER ||
                    changes_count(diff->functions, VERDICT_SLOWER) > 0;
    g_autofree char *headline = diff_headline(diff);
    terminal_move_to(terminal, SCREEN_INDENT);
    terminal_paragraph(terminal, is_worse ? STYLE_FAILURE : STYLE_STRONG, headline);

    Measure measure = diff->runs->measure;
    const Estimate *whole = &diff->whole;
    screen_put_fact(terminal, STYLE_PLAIN, "%s %s %s %s", measure_facts(measure)->noun,
                    measure_figure(measure, llround(whole->value[BEFORE])).text,
                    terminal->glyphs->arrow,
                    measure_figure(measure, llround(whole->value[AFTER])).text);
    if (whole->base > 0 && runs_are_noiseless(diff->runs))
        screen_put_fact(terminal, STYLE_PLAIN, "%s", figure_of_change(estimate_change(whole)).text);
    else if (whole->base > 0)
        screen_put_fact(terminal, STYLE_PLAIN, "%s, %s noise of %s%.0f%%",
                        figure_of_change(estimate_change(whole)).text,
                        whole->certainty == CERTAINTY_SURE ? "beyond" : "within",
                        terminal->glyphs->plus_minus, 100 * estimate_noise(whole));
    if (selection_is_filtered(diff->runs->list[0].selection))
        screen_put_fact(terminal, STYLE_WARNING, "filtered");
    terminal_end_line(terminal);
}

typedef struct {
    Measure measure;
    bool is_exact;
    Verdict verdict;
    const Estimate *estimate;
    const char *novelty;
} Figures;

static Figures figures_of(const Runs *runs, const Change *change)
{
    Figures figures = {runs->measure, runs_are_noiseless(runs), change->verdict,
                       change_estimate(change), change_novelty(change)};
    /* A few samples on one side alone do not show that a function came or went. */
    if (figures.novelty && change->verdict == VERDICT_NOISE && !figures.is_exact)
        figures.novelty = "rare";
    return figures;
}

static void put_figures(Terminal *terminal, Figures figures)
{
    static const int widths[] = {[UNIT_TIME] = 7, [UNIT_BYTES] = 8, [UNIT_COUNT] = 11};
    Measure measure = figures.measure;
    int width = widths[measure_facts(measure)->unit];
    bool is_exact = figures.is_exact;
    const Estimate *estimate = figures.estimate;
    const char *novelty = figures.novelty;
    Figure figure = figure_of_change(estimate_change(estimate));
    terminal_put_right(terminal, styles[figures.verdict], novelty ? novelty : figure.text,
                       SCREEN_INDENT + CHANGE_WIDTH);
    double margin = estimate_noise(estimate);
    g_autofree char *noise =
        novelty || is_exact || !(margin < 10)
            ? g_strdup("")
            : g_strdup_printf("%s%.0f%%", terminal->glyphs->plus_minus, ceil(100 * margin));
    terminal_put_right(terminal, STYLE_FAINT, noise, is_exact ? 0 : MARGIN_WIDTH);
    if (terminal->width < WIDTH_FOR_TIMES)
        return;
    terminal_put_right(terminal, STYLE_PLAIN,
                       measure_figure(measure, llround(estimate->value[BEFORE])).text,
                       SCREEN_GAP + width);
    put_arrow(terminal);
    terminal_put_right(terminal, STYLE_PLAIN,
                       measure_figure(measure, llround(estimate->value[AFTER])).text, width);
}

static char *fitted_name(const DiffScreen *screen, uint32_t function, int width)
{
    g_autofree char *name = text_escape(matching_function(screen->diff->matching, function)->name);
    return text_shorten_function(name, width, screen->terminal->glyphs->ellipsis);
}

/* The nearest first, for as long as there is room. */
static void put_callers(const DiffScreen *screen, uint32_t node, int indent)
{
    Terminal *terminal = screen->terminal;
    const DiffNode *nodes = screen->diff->tree->nodes;
    int room = terminal->width - indent, reserve = text_width(terminal->glyphs->ellipsis) + 1;
    for (int lines = 1; (node = nodes[node].parent);) {
        g_autofree char *name = fitted_name(screen, nodes[node].function, room - reserve - 2);
        if (terminal->column + 3 + text_width(name) + reserve > terminal->width &&
            terminal->column > 0) {
            if (lines++ == CALLER_LINES) {
                terminal_move_to(terminal, terminal->column + 1);
                terminal_put(terminal, STYLE_FAINT, terminal->glyphs->ellipsis);
                break;
            }
            terminal_end_line(terminal);
        }
        terminal_move_to(terminal, MAX(terminal->column + 1, indent));
        terminal_put(terminal, STYLE_FAINT, "< ");
        terminal_put(terminal, STYLE_FAINT, name);
    }
    if (terminal->column > 0)
        terminal_end_line(terminal);
}

static void put_aside(Terminal *terminal, const char *text)
{
    if (terminal->column + SCREEN_GAP + text_width(text) > terminal->width)
        return;
    terminal_move_to(terminal, terminal->column + SCREEN_GAP);
    terminal_put(terminal, STYLE_FAINT, text);
}

static void put_change(const DiffScreen *screen, const Change *change)
{
    Terminal *terminal = screen->terminal;
    put_figures(terminal, figures_of(screen->diff->runs, change));
    int indent = terminal->column + SCREEN_GAP;
    const char *scope = change->scope == TOTAL ? " with callees" : "";
    g_autofree char *name =
        fitted_name(screen, change->function, terminal->width - indent - text_width(scope));
    terminal_move_to(terminal, indent);
    terminal_put(terminal, change->verdict <= VERDICT_FASTER ? STYLE_STRONG : STYLE_PLAIN, name);
    terminal_put(terminal, STYLE_FAINT, scope);

    const CommonFunction *function = matching_function(screen->diff->matching, change->function);
    g_autofree char *place = function->file ? text_source_line(function->file, function->line)
                                            : text_escape(function->module);
    if (!strstr(name, place))
        put_aside(terminal, place);
    terminal_end_line(terminal);
    if (screen->grouping == BY_STACK)
        put_callers(screen, change->key, indent);
}

static GPtrArray *rows_with(const DiffScreen *screen, const GArray *changes, Verdict verdict)
{
    GPtrArray *rows = g_ptr_array_new();
    for (unsigned i = 0; i < changes->len; i++) {
        const Change *change = change_at(changes, i);
        if (change->verdict == verdict &&
            (screen->grouping == BY_FUNCTION || diff_lists_stack(change)))
            g_ptr_array_add(rows, (void *)change);
    }
    return rows;
}

static void put_changes(const DiffScreen *screen, const GArray *changes, unsigned top)
{
    unsigned shown = 0;
    for (Verdict verdict = 0; verdict < VERDICTS; verdict++) {
        g_autoptr(GPtrArray) rows = rows_with(screen, changes, verdict);
        unsigned room = top                         ? top - shown
                        : verdict < VERDICT_FOLLOWS ? ROWS_PER_VERDICT
                                                    : LEAST_ROWS * (shown == 0);
        unsigned count = MIN(rows->len, room);
        if (count > 0)
            put_section_heading(screen, verdict);
        for (unsigned i = 0; i < count; i++)
            put_change(screen, rows->pdata[i]);
        shown += count;
        if (verdict < VERDICT_FOLLOWS && count < rows->len) {
            screen_put_fact(screen->terminal, STYLE_FAINT, "%u more %s: see --all",
                            rows->len - count, verdict_name(verdict, screen->diff->runs->measure));
            terminal_end_line(screen->terminal);
        }
    }
}

static void put_region(Terminal *terminal, const RegionChange *change)
{
    put_figures(terminal, (Figures){MEASURE_CPU, false, change->verdict, &change->total,
                                    region_change_novelty(change)});
    terminal_move_to(terminal, terminal->column + SCREEN_GAP);
    g_autofree char *name = text_escape(change->region->name);
    g_autofree char *fitted =
        text_cut_end(name, terminal->width - terminal->column, terminal->glyphs->ellipsis);
    terminal_put(terminal, change->verdict <= VERDICT_FASTER ? STYLE_STRONG : STYLE_PLAIN, fitted);
    if (change->verdict != VERDICT_NOISE) {
        g_autofree char *verdict =
            g_strdelimit(g_strdup(verdict_name(change->verdict, MEASURE_CPU)), "-", ' ');
        put_aside(terminal, verdict);
    }
    int64_t before = llround(change->count[BEFORE]), after = llround(change->count[AFTER]);
    g_autofree char *counts = g_strdup_printf("%s %s %s times", units_count(before).text,
                                              terminal->glyphs->arrow, units_count(after).text);
    if (before != after)
        put_aside(terminal, counts);
    terminal_end_line(terminal);
}

static void put_regions(const DiffScreen *screen, unsigned most)
{
    const GArray *changes = screen->diff->regions;
    if (changes->len > 0)
        screen_put_heading(screen->terminal, "Regions",
                           "change, noise, and elapsed time of whole runs, drift included");
    for (unsigned i = 0; i < MIN(changes->len, most); i++)
        put_region(screen->terminal, &g_array_index(changes, RegionChange, i));
    if (changes->len > most) {
        screen_put_fact(screen->terminal, STYLE_FAINT, "%u more: see --view regions --all",
                        changes->len - most);
        terminal_end_line(screen->terminal);
    }
}

static void put_trust(const DiffScreen *screen)
{
    Terminal *terminal = screen->terminal;
    const Runs *runs = screen->diff->runs;
    screen_put_heading(terminal, "How far to trust this", "");
    if (!measure_is_heap(runs->measure) && runs_count_samples(runs))
        screen_put_fact(terminal, STYLE_PLAIN, "%s and %s %s",
                        units_count(runs_kept(runs, BEFORE).samples).text,
                        units_count(runs_kept(runs, AFTER).samples).text,
                        runs->measure == MEASURE_CPU || measure_is_event(runs->measure) ? "samples"
                                                                                        : "waits");
    screen_put_fact(terminal, STYLE_PLAIN, "%s function%s compared",
                    units_count(screen->diff->functions->len).text,
                    screen->diff->functions->len == 1 ? "" : "s");
    terminal_end_line(terminal);
    g_autofree char *grounds = diff_grounds(screen->diff);
    terminal_move_to(terminal, SCREEN_INDENT);
    terminal_paragraph(terminal, STYLE_PLAIN, grounds);
    if (screen->diff->warnings->len > 0)
        terminal_end_line(terminal);
    terminal_warnings(terminal, screen->diff->warnings);
}

static void put_next_step(const DiffScreen *screen)
{
    const Diff *diff = screen->diff;
    const Change *first = diff->functions->len > 0 ? change_at(diff->functions, 0) : NULL;
    g_autofree char *advice = NULL;
    if (first && first->verdict <= VERDICT_FASTER) {
        advice = g_strdup(screen->grouping == BY_FUNCTION
                              ? "Add --view stacks for the callers, or draw them: --format svg -o "
                                "diff.svg"
                              : "Draw the stacks as a flame graph: --format svg -o diff.svg");
    } else if (runs_are_noiseless(diff->runs)) {
        return;
    } else if (MIN(diff->runs->on_side[BEFORE], diff->runs->on_side[AFTER]) < ENOUGH_RUNS) {
        advice = g_strdup_printf("Record %d runs a side, taking turns, and compare them all: dwell "
                                 "diff old*.dwell --vs new*.dwell",
                                 ADVISED_RUNS);
    } else {
        advice = g_strdup("To see changes half as large, record four times as many runs.");
    }
    screen_put_heading(screen->terminal, "Next", "");
    terminal_move_to(screen->terminal, SCREEN_INDENT);
    terminal_paragraph(screen->terminal, STYLE_PLAIN, advice);
}

void output_diff_screen(const Diff *diff, Grouping grouping, unsigned top, FILE *out)
{
    g_autoptr(Terminal) terminal = terminal_new(out, PIPE_WIDTH);
    terminal->width = MIN(terminal->width, WIDEST_SCREEN);
    DiffScreen screen = {terminal, diff, grouping};
    g_autoptr(GArray) changes =
        grouping == BY_STACK ? diff_stacks(diff) : g_array_ref(diff->functions);
    put_title(&screen);
    put_verdict(&screen);
    put_changes(&screen, changes, top);
    if (measure_is_time(diff->runs->measure))
        put_regions(&screen, top ?: REGION_ROWS);
    put_trust(&screen);
    put_next_step(&screen);
}

void output_diff_regions(const Diff *diff, unsigned top, FILE *out)
{
    g_autoptr(Terminal) terminal = terminal_new(out, PIPE_WIDTH);
    DiffScreen screen = {terminal, diff};
    g_autoptr(Table) table = diff_table_of_regions(diff, 1);
    put_title(&screen);
    put_regions(&screen, top ?: VIEW_BRIEF_ROWS);
    if (table->warnings->len > 0)
        terminal_end_line(terminal);
    terminal_warnings(terminal, table->warnings);
}
