#include "ui/top/listing.h"

#include "output/code/text.h"

void listing_draw(Browser *browser, Area area)
{
    static const Ink inks[] = {
        [STYLE_PLAIN] = INK_PLAIN,   [STYLE_STRONG] = INK_STRONG,   [STYLE_FAINT] = INK_FAINT,
        [STYLE_ACCENT] = INK_ACCENT, [STYLE_WARNING] = INK_WARNING, [STYLE_FAILURE] = INK_FAILURE,
        [STYLE_GREEN] = INK_RUNNING, [STYLE_PURPLE] = INK_PURPLE,
    };
    const Table *table = browser->table;
    g_autoptr(Terminal) text = terminal_new_kept(canvas_width() - 1);
    code_text_put(table, (CodeTextLimits){.all = browser->shows_cold_code}, text);
    terminal_end_line(text);
    for (unsigned i = 0; i < table->notes->len; i++)
        terminal_paragraph(text, STYLE_FAINT, table->notes->pdata[i]);
    terminal_warnings(text, browser->warnings);

    browser->first_line = CLAMP(browser->first_line, 0, MAX(text->lines - area.height, 0));
    for (unsigned i = 0; i < text->spans->len; i++) {
        const TerminalSpan *span = &g_array_index(text->spans, TerminalSpan, i);
        int y = span->line - browser->first_line;
        Pen pen = {.y = area.top + y, .x = span->column + 1, .end = canvas_width()};
        if (y >= 0 && y < area.height && pen_room(&pen) > 0)
            pen_put(&pen, inks[span->style], span->text);
    }
}
