/* A line for each function and then for each loop, with a bar of its classes. */
#include <math.h>

#include "analysis/code/wording.h"
#include "analysis/quality.h"
#include "output/code/drawing.h"

#define BRIEF_FUNCTIONS 15
#define BRIEF_LOOPS 8
#define LEAST_SHARE 0.005
#define GAP 2
#define PHRASE_WIDTH 29

typedef struct {
    const CodeMix *mix;
    int64_t self;
    const char *function;
    char *place; /* of a loop; else empty */
} Line;

typedef struct {
    Terminal *terminal;
    const Selection *selection;
    int bar_width, name_width;
} Layout;

static void line_clear(void *line)
{
    g_free(((Line *)line)->place);
}

static bool is_shown(const Selection *selection, CodeTextLimits limits, unsigned brief,
                     unsigned rank, int64_t self)
{
    if (limits.all || limits.top)
        return self > 0 && (limits.all || rank < limits.top);
    return rank < brief && (share_of(self, selection->kept.amount) >= (rank ? LEAST_SHARE : 1e-9));
}

/* A warning accounts for these. */
static bool never_has_code(const Result *result, uint32_t function_id)
{
    return store_module_is_kernel(result_module_of(result, function_id)) ||
           function_is_stand_in(result, function_id, STORE_NOT_SAMPLED);
}

static void add_functions(const MixModel *model, CodeTextLimits limits, GArray *lines)
{
    const Selection *selection = model->profile->selection;
    for (unsigned i = 0; i < model->functions->len; i++) {
        MixedFunction function = g_array_index(model->functions, MixedFunction, i);
        if (!limits.all && never_has_code(selection->result, function.function_id))
            continue;
        if (!is_shown(selection, limits, BRIEF_FUNCTIONS, lines->len, function.self))
            break;
        Line line = {&model->profile->functions[function.function_id], function.self,
                     selection->result->functions[function.function_id].name, g_strdup("")};
        g_array_append_val(lines, line);
    }
}

static void add_loops(const CodeProfile *profile, CodeTextLimits limits, GArray *lines)
{
    const Result *result = profile->selection->result;
    g_autoptr(GArray) loops = code_profile_loops(profile);
    for (unsigned i = 0; i < loops->len; i++) {
        const HotLoop *hot = &g_array_index(loops, HotLoop, i);
        if (!is_shown(profile->selection, limits, BRIEF_LOOPS, i, hot->time->self.all.amount))
            break;
        g_autofree char *place = code_loop_place(result, hot->host->routine, hot->loop);
        Line line = {&hot->time->self, hot->time->self.all.amount,
                     result->functions[hot->loop->place.function_id].name, text_escape(place)};
        g_array_append_val(lines, line);
    }
}

static void put_bar(const Layout *layout, const Line *line)
{
    Terminal *terminal = layout->terminal;
    int start = terminal->column;
    int64_t so_far = 0;
    for (int class = 0; class < CODE_CLASSES; class ++) {
        so_far += line->mix->by_class[class];
        g_autoptr(GString) cells = g_string_new(NULL);
        long end = start + lround(share_of(so_far, line->self) * layout->bar_width);
        for (int column = terminal->column; column < end; column++)
            g_string_append(cells, terminal->glyphs->shades[class]);
        terminal_put(terminal, drawing_style_of(class), cells->str);
    }
    terminal_move_to(terminal, start + layout->bar_width + GAP);
}

static void put_figures(const Layout *layout, Style style, const char *self, const char *share)
{
    Terminal *terminal = layout->terminal;
    terminal_put_right(terminal, style, self, drawing_amount_width(layout->selection->measure));
    terminal_put_right(terminal, style, share, GAP + DRAWING_SHARE_WIDTH);
    terminal_move_to(terminal, terminal->column + GAP);
}

/* A phrase loses its lesser parts rather than be cut. */
static void put_phrase(Terminal *terminal, const Line *line)
{
    g_autofree char *phrase = code_mix_phrase(line->mix, line->self);
    for (char *comma;
         terminal->column + text_width(phrase) > terminal->width && (comma = strrchr(phrase, ','));)
        *comma = '\0';
    drawing_put_fitted(terminal, STYLE_PLAIN, phrase, text_cut_end, terminal->width);
}

static void put_line(const Layout *layout, const Line *line)
{
    Terminal *terminal = layout->terminal;
    put_figures(layout, STYLE_PLAIN, drawing_amount(layout->selection->measure, line->self).text,
                units_share(share_of(line->self, layout->selection->kept.amount)).text);
    put_bar(layout, line);
    int end = terminal->column + layout->name_width;
    int for_place = *line->place ? MIN(text_width(line->place) + 1, layout->name_width * 3 / 5) : 0;
    drawing_put_fitted(terminal, STYLE_STRONG, line->function, text_shorten_function,
                       end - for_place);
    terminal_move_to(terminal, terminal->column + 1);
    drawing_put_fitted(terminal, STYLE_FAINT, line->place, text_shorten_source_line, end);
    terminal_move_to(terminal, end + GAP);
    put_phrase(terminal, line);
    terminal_end_line(terminal);
}

static void put_heading(const Layout *layout, const char *subject)
{
    Terminal *terminal = layout->terminal;
    put_figures(layout, STYLE_ACCENT, "Self", "Share");
    int name_column = terminal->column + layout->bar_width + GAP;
    terminal_put(terminal, STYLE_ACCENT, "Mix");
    terminal_move_to(terminal, name_column);
    terminal_put(terminal, STYLE_ACCENT, subject);
    terminal_move_to(terminal, name_column + layout->name_width + GAP);
    drawing_put_fitted(terminal, STYLE_ACCENT, "Mostly", text_cut_end, terminal->width);
    terminal_end_line(terminal);
}

static void put_legend(Terminal *terminal)
{
    terminal_end_line(terminal);
    for (int class = 0; class < CODE_CLASSES; class ++) {
        if (terminal->column + 2 + text_width(code_class_name(class)) > terminal->width)
            terminal_end_line(terminal);
        terminal_put(terminal, drawing_style_of(class), terminal->glyphs->shades[class]);
        terminal_move_to(terminal, terminal->column + 1);
        terminal_put(terminal, STYLE_FAINT, code_class_name(class));
        terminal_move_to(terminal, terminal->column + GAP);
    }
    terminal_end_line(terminal);
}

static Layout lay_out(const Selection *selection, const GArray *lines, Terminal *terminal)
{
    Layout layout = {terminal, selection, CLAMP(terminal->width / 8, 5, 20), sizeof "Function"};
    for (unsigned i = 0; i < lines->len; i++) {
        const Line *line = &g_array_index(lines, Line, i);
        g_autofree char *name = text_escape(line->function);
        layout.name_width = MAX(layout.name_width, text_width(name) + 1 + text_width(line->place));
    }
    int room = terminal->width - drawing_amount_width(selection->measure) - DRAWING_SHARE_WIDTH -
               layout.bar_width - 4 * GAP;
    layout.name_width = MIN(layout.name_width, MAX(room - PHRASE_WIDTH - room / 8, room / 2));
    return layout;
}

void draw_mix(const MixModel *model, CodeTextLimits limits, Terminal *terminal)
{
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(Line));
    g_array_set_clear_func(lines, line_clear);
    add_functions(model, limits, lines);
    unsigned functions = lines->len;
    add_loops(model->profile, limits, lines);
    if (functions == 0) {
        terminal_paragraph(terminal, STYLE_PLAIN, "No rows.");
        return;
    }
    Layout layout = lay_out(model->profile->selection, lines, terminal);
    for (unsigned i = 0; i < lines->len; i++) {
        if (i == functions)
            terminal_end_line(terminal);
        if (i == 0 || i == functions)
            put_heading(&layout, i == 0 ? "Function" : "Loop");
        put_line(&layout, &g_array_index(lines, Line, i));
    }
    put_legend(terminal);
    g_autofree char *note = g_strdup_printf("%u of %s functions; --top N or --all shows more.",
                                            functions, units_count(model->functions->len).text);
    if (functions < model->functions->len)
        terminal_paragraph(terminal, STYLE_FAINT, note);
}
