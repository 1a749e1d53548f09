/* What `annotate` shows of code that was made at run time: its lines, with no instructions. */
#include "output/code/drawing.h"

#define CONTEXT 2
#define NUMBER_WIDTH 6

typedef struct {
    const Annotation *annotation;
    Terminal *terminal;
    int amount_width;
} Sheet;

static void put_amount(const Sheet *sheet, int64_t amount)
{
    Figure figure = drawing_amount(sheet->annotation->selection->measure, amount);
    terminal_put_right(sheet->terminal, STYLE_PLAIN, amount ? figure.text : "",
                       sheet->amount_width);
}

static void put_line(const Sheet *sheet, ResultFrame place, Tally tally)
{
    const char *source = annotation_source(sheet->annotation, place);
    if (!source && tally.total.amount == 0)
        return;
    g_autofree char *number = g_strdup_printf("%u  ", place.line);
    g_autofree char *text = g_strdelimit(g_strdup(source ?: ""), "\t", ' ');
    put_amount(sheet, tally.self.amount);
    put_amount(sheet, tally.total.amount);
    terminal_put_right(sheet->terminal, STYLE_FAINT, number, NUMBER_WIDTH + 2);
    drawing_put_fitted(sheet->terminal, tally.self.amount ? STYLE_STRONG : STYLE_PLAIN, text,
                       text_cut_end, sheet->terminal->width);
    terminal_end_line(sheet->terminal);
}

static void put_title(const Sheet *sheet, ResultFrame place)
{
    const Result *result = sheet->annotation->selection->result;
    g_autofree char *title = g_strdup_printf("%s  %s", result->functions[place.function_id].name,
                                             result->files[place.file_id].path);
    drawing_put_fitted(sheet->terminal, STYLE_STRONG, title, text_cut_end, sheet->terminal->width);
    terminal_end_line(sheet->terminal);
    terminal_put_right(sheet->terminal, STYLE_FAINT, "Self", sheet->amount_width);
    terminal_put_right(sheet->terminal, STYLE_FAINT, "Total", sheet->amount_width);
    terminal_put_right(sheet->terminal, STYLE_FAINT, "Line", NUMBER_WIDTH);
    terminal_end_line(sheet->terminal);
}

static bool is_same_listing(ResultFrame a, ResultFrame b)
{
    return a.function_id == b.function_id && a.file_id == b.file_id;
}

void draw_source_lines(const Annotation *annotation, Terminal *terminal)
{
    Sheet sheet = {annotation, terminal, drawing_amount_width(annotation->selection->measure) + 2};
    const LineTally *lines = (const LineTally *)annotation->lines->data;
    int64_t next = 0; /* the first line that is not yet shown */
    for (unsigned i = 0, count = annotation->lines->len; i < count; i++) {
        ResultFrame place = lines[i].place;
        int64_t own = place.line, first = MAX(own - CONTEXT, 1), last = own + CONTEXT;
        bool is_first = i == 0 || !is_same_listing(lines[i - 1].place, place);
        if (is_first ? i > 0 : first > next)
            terminal_end_line(terminal);
        if (is_first)
            put_title(&sheet, place);
        if (i + 1 < count && is_same_listing(lines[i + 1].place, place))
            last = MIN(last, (int64_t)lines[i + 1].place.line - 1);
        for (next = is_first ? first : MAX(first, next); next <= last; next++) {
            place.line = (uint32_t)next;
            put_line(&sheet, place, next == own ? lines[i].tally : (Tally){0});
        }
    }
}
