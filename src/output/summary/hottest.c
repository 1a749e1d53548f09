/* The hottest functions, and the hot path. */
#include <math.h>

#include "analysis/units.h"
#include "output/summary/sections.h"
#include "output/text.h"
#include "store/python_frames.h"

#define WIDEST_NAME 60
#define PATH_LINES 3

static const Highlight *highlight_at(const GArray *highlights, unsigned index)
{
    return &g_array_index(highlights, Highlight, index);
}

static char *name_of(const Screen *screen, const Highlight *highlight, int width)
{
    g_autofree char *name = text_escape(screen->result->functions[highlight->function_id].name);
    return text_shorten_function(name, width, screen->terminal->glyphs->ellipsis);
}

/* The hottest line, or a Python function's first; or else the module, unless the name says it. */
static char *place_of(const Screen *screen, const Highlight *function)
{
    const Result *result = screen->result;
    ResultFrame line = function->hottest_line;
    if (line.file_id)
        return text_source_line(result->files[line.file_id].path, line.line);
    const ResultFunction *row = &result->functions[function->function_id];
    if (row->file_id && result_is_python_function(result, function->function_id))
        return text_source_line(result->files[row->file_id].path, row->line);
    const char *module = result_module_of(result, function->function_id)->name;
    return text_escape(row->unnamed || g_str_equal(row->name, module) ? "" : module);
}

typedef struct {
    int bar, name, place;
} FunctionWidths;

static FunctionWidths measure_functions(const Screen *screen)
{
    const GArray *hottest = screen->overview->hottest;
    int room = screen->terminal->width - SCREEN_INDENT - SCREEN_SHARE_WIDTH - SCREEN_TIME_WIDTH -
               1 - 3 * SCREEN_GAP;
    FunctionWidths widths = {0};
    for (unsigned i = 0; i < hottest->len; i++) {
        g_autofree char *name = name_of(screen, highlight_at(hottest, i), MIN(room, WIDEST_NAME));
        g_autofree char *place = place_of(screen, highlight_at(hottest, i));
        widths.name = MAX(widths.name, text_width(name));
        widths.place = MAX(widths.place, text_width(place));
    }
    widths.bar = CLAMP(room - widths.name - widths.place, room / 7, room / 3);
    room -= widths.bar;
    widths.place = MIN(widths.place, MAX(room - widths.name, room * 2 / 5));
    widths.name = MIN(widths.name, room - widths.place);
    return widths;
}

static void put_function(const Screen *screen, const Highlight *function, FunctionWidths widths)
{
    Terminal *terminal = screen->terminal;
    bool unseen = function_is_stand_in(screen->result, function->function_id, STORE_NOT_SAMPLED);
    double share = share_of(function->ns, screen->program_ns);
    terminal_put_right(terminal, STYLE_PLAIN, units_share(share).text,
                       SCREEN_INDENT + SCREEN_SHARE_WIDTH);
    terminal_move_to(terminal, terminal->column + 1);
    screen_put_bar(terminal, unseen ? STYLE_FAINT : STYLE_ACCENT,
                   share_of(function->ns, highlight_at(screen->overview->hottest, 0)->ns),
                   widths.bar);
    terminal_put_right(terminal, STYLE_FAINT, units_time(function->ns).text,
                       SCREEN_GAP + SCREEN_TIME_WIDTH);

    int name_column = terminal->column + SCREEN_GAP;
    g_autofree char *name = name_of(screen, function, widths.name);
    terminal_move_to(terminal, name_column);
    terminal_put(terminal, unseen ? STYLE_FAINT : STYLE_PLAIN, name);

    g_autofree char *place = place_of(screen, function);
    TextFitter *fit = function->hottest_line.file_id ? text_shorten_source_line : text_cut_end;
    g_autofree char *fitted = fit(place, widths.place, terminal->glyphs->ellipsis);
    terminal_move_to(terminal, name_column + widths.name + SCREEN_GAP);
    terminal_put(terminal, STYLE_FAINT, fitted);
    terminal_end_line(terminal);
}

void screen_put_functions(const Screen *screen)
{
    const GArray *hottest = screen->overview->hottest;
    bool has_lines = false;
    for (unsigned i = 0; i < hottest->len; i++)
        has_lines |= highlight_at(hottest, i)->hottest_line.file_id != 0;
    const char *more = has_lines ? ", and hottest line" : "";
    if (result_hides_interpreter(screen->result))
        more = ", with the interpreter's work for them";
    g_autofree char *remark = g_strconcat("own CPU time", more, screen->left_out, NULL);
    screen_put_heading(screen->terminal, "Top functions", remark);
    FunctionWidths widths = measure_functions(screen);
    for (unsigned i = 0; i < hottest->len; i++)
        put_function(screen, highlight_at(hottest, i), widths);
}

/* One function of the hot path, as it is shown. */
typedef struct {
    Figure lead;
    char *name;
    Figure share; /* empty unless it has visibly dropped */
    bool starts_line;
} Step;

static void step_clear(void *step)
{
    g_free(((Step *)step)->name);
}

/* What is left out of a hot path that is too long. Its two ends always stay. */
typedef struct {
    bool unnamed;
    unsigned outer; /* so many of the functions that follow the first */
} Omission;

static bool is_omitted(const Screen *screen, Omission omission, unsigned index)
{
    const GArray *path = screen->overview->hot_path;
    bool is_unnamed = screen->result->functions[highlight_at(path, index)->function_id].unnamed;
    return index > 0 && index + 1 < path->len &&
           (index <= omission.outer || (omission.unnamed && is_unnamed));
}

/* The Steps of the hot path. */
static GArray *lay_out_path(const Screen *screen, Omission omission, int *lines)
{
    const GArray *path = screen->overview->hot_path;
    const char *arrow = screen->terminal->glyphs->arrow;
    int width = screen->terminal->width, column = width;
    GArray *steps = g_array_new(false, false, sizeof(Step));
    g_array_set_clear_func(steps, step_clear);
    double last_shown = INFINITY;
    *lines = 0;
    for (unsigned i = 0; i < path->len; i++) {
        unsigned skipped = 0;
        for (; is_omitted(screen, omission, i); i++)
            skipped++;
        Step step = {.name = name_of(screen, highlight_at(path, i), width * 2 / 5)};
        if (skipped)
            g_snprintf(step.lead.text, sizeof step.lead.text, "%s (%u more) %s ", arrow, skipped,
                       arrow);
        else if (i > 0)
            g_snprintf(step.lead.text, sizeof step.lead.text, "%s ", arrow);
        double share = share_of(highlight_at(path, i)->ns, screen->program_ns);
        if (last_shown - share >= (i + 1 == path->len ? 0.005 : 0.05)) {
            g_snprintf(step.share.text, sizeof step.share.text, " %.0f%%", share * 100);
            last_shown = share;
        }
        int needed =
            text_width(step.lead.text) + text_width(step.name) + text_width(step.share.text);
        step.starts_line = column + 1 + needed > width;
        column = (step.starts_line ? SCREEN_INDENT : column + 1) + needed;
        *lines += step.starts_line;
        g_array_append_val(steps, step);
    }
    return steps;
}

static GArray *fit_path(const Screen *screen)
{
    unsigned length = screen->overview->hot_path->len;
    unsigned most_steps = PATH_LINES * screen->terminal->width / 4;
    Omission omission = {.outer = length - MIN(length, most_steps)};
    for (;;) {
        int lines;
        g_autoptr(GArray) steps = lay_out_path(screen, omission, &lines);
        if (lines <= PATH_LINES || omission.outer >= length)
            return g_steal_pointer(&steps);
        if (omission.unnamed)
            omission.outer++;
        omission.unnamed = true;
    }
}

void screen_put_hot_path(const Screen *screen)
{
    Terminal *terminal = screen->terminal;
    screen_put_heading(terminal, "Hot path", "CPU time with callees");
    g_autoptr(GArray) steps = fit_path(screen);
    for (unsigned i = 0; i < steps->len; i++) {
        const Step *step = &g_array_index(steps, Step, i);
        if (step->starts_line && i > 0)
            terminal_end_line(terminal);
        terminal_move_to(terminal, step->starts_line ? SCREEN_INDENT : terminal->column + 1);
        terminal_put(terminal, STYLE_FAINT, step->lead.text);
        terminal_put(terminal, i + 1 == steps->len ? STYLE_STRONG : STYLE_PLAIN, step->name);
        terminal_put(terminal, STYLE_ACCENT, step->share.text);
    }
    terminal_end_line(terminal);
}
