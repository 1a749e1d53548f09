#include "ui/top/listing.h"

#include "output/code/text.h"

void listing_draw(Browser *browser, Area area)
{
    const Table *table = browser->table;
    g_autoptr(Terminal) text = terminal_new_kept(canvas_width() - 1);
    code_text_put(table, (CodeTextLimits){.all = browser->shows_cold_code}, text);
    terminal_end_line(text);
    for (unsigned i = 0; i < table->notes->len; i++)
        terminal_paragraph(text, STYLE_FAINT, table->notes->pdata[i]);
    terminal_warnings(text, browser->warnings);

    canvas_put_kept(text, area, 1, &browser->first_line);
}
