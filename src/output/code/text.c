#include "output/code/drawing.h"

bool code_text_draws(const char *view)
{
    return g_str_equal(view, "annotate") || g_str_equal(view, "mix");
}

void code_text_put(const Table *table, CodeTextLimits limits, Terminal *terminal)
{
    if (g_str_equal(table->view, "mix"))
        draw_mix(table->model, limits, terminal);
    else
        draw_annotation(table->model, limits, terminal);
}

Style drawing_style_of(CodeClass class)
{
    static const Style styles[CODE_CLASSES] = {
        [CODE_MEMORY] = STYLE_WARNING, [CODE_FLOAT] = STYLE_ACCENT, [CODE_INTEGER] = STYLE_GREEN,
        [CODE_BRANCH] = STYLE_PURPLE,  [CODE_OTHER] = STYLE_FAINT,
    };
    return styles[class];
}

void drawing_put_fitted(Terminal *terminal, Style style, const char *raw, TextFitter *fit, int end)
{
    g_autofree char *safe = text_escape(raw);
    g_autofree char *fitted = fit(safe, MAX(end - terminal->column, 0), terminal->glyphs->ellipsis);
    terminal_put(terminal, style, fitted);
}

Figure drawing_amount(Measure measure, int64_t amount)
{
    return measure_facts(measure)->unit == UNIT_COUNT ? units_compact(amount)
                                                      : measure_figure(measure, amount);
}

int drawing_amount_width(Measure measure)
{
    return measure_facts(measure)->unit == UNIT_BYTES ? sizeof "1.00 MiB" : sizeof "10.0 ms" - 1;
}
