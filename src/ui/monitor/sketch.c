#include "ui/monitor/sketch.h"

#include <math.h>

#include "analysis/units.h"
#include "output/text.h"

#define LABEL_WIDTH 12
#define STRIP_LABEL "In MPI by rank  "
#define LEVELS 5

G_GNUC_PRINTF(3, 4) static void put(Terminal *out, Style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = text_escape(raw);
    g_autofree char *fitted =
        text_cut_end(safe, MAX(out->width - out->column, 0), out->glyphs->ellipsis);
    terminal_put(out, style, fitted);
}

/* Leaves a space after it. */
static void put_field(Terminal *out, Style style, const char *raw, int width)
{
    int end = out->column + width;
    g_autofree char *safe = text_escape(raw);
    g_autofree char *fitted = text_cut_end(safe, width - 1, out->glyphs->ellipsis);
    put(out, style, "%s", fitted);
    terminal_move_to(out, MIN(end, out->width));
}

void sketch_line(Terminal *out, Style style, const char *text)
{
    put(out, style, "%s", text);
    terminal_end_line(out);
}

static const char *shade(int level)
{
    static const char *const shades[][LEVELS] = {{".", ":", "+", "*", "#"},
                                                 {"·", "░", "▒", "▓", "█"}};
    return shades[g_get_charset(NULL)][CLAMP(level, 0, LEVELS - 1)];
}

static void put_mpi_share(Terminal *out, float share, int cells)
{
    int level = isnan(share) ? 0 : (int)(share * LEVELS);
    for (int i = 0; i < cells; i++)
        put(out, level < 2 ? STYLE_GREEN : STYLE_PURPLE, "%s", isnan(share) ? " " : shade(level));
}

void sketch_totals(Terminal *out, const Picture *picture)
{
    const char *dot = out->glyphs->separator;
    put(out, STYLE_STRONG, "dwell %" G_GINT64_FORMAT " s", picture->elapsed_ns / 1000000000);
    if (picture->wants_pause)
        put(out, STYLE_WARNING, "%spaused", dot);
    if (picture->size == 0) {
        put(out, STYLE_PLAIN, "%sno rank has called MPI_Init yet", dot);
        terminal_end_line(out);
        return;
    }
    unsigned nodes = picture->nodes->len;
    put(out, STYLE_PLAIN, "%s%s rank%s on %u node%s", dot, units_count(picture->size).text,
        picture->size == 1 ? "" : "s", nodes, nodes == 1 ? "" : "s");
    if (!isnan(picture->mpi_share))
        put(out, STYLE_PLAIN, "%s%s in MPI", dot, units_share(picture->mpi_share).text);
    if (picture->size > 1 && picture->busiest_rank >= 0)
        put(out, STYLE_PLAIN, "%sleast: rank %d, %s", dot, picture->busiest_rank,
            units_share(picture->busiest_share).text);
    terminal_end_line(out);
}

int sketch_strip_columns(int width)
{
    return width - (int)sizeof STRIP_LABEL - LABEL_WIDTH;
}

void sketch_strip(Terminal *out, const RankMap *map)
{
    int bands = map->ranks.bands;
    /* Reports come a little late, so the last second or two stand for now. */
    int recent = (int)MAX(2000000000 / map->column_ns, 1) + 1;
    if (bands > 0)
        put(out, STYLE_FAINT, STRIP_LABEL "0 ");
    for (int32_t row = 0; row < bands; row++) {
        float sum = 0, count = 0;
        for (int32_t column = MAX(map->columns - recent, 0); column < map->columns; column++) {
            float share = map->mpi_shares[row * map->columns + column];
            sum += isnan(share) ? 0 : share;
            count += isnan(share) ? 0 : 1;
        }
        put_mpi_share(out, count > 0 ? sum / count : NAN,
                      CLAMP(sketch_strip_columns(out->width) / bands, 1, 3));
    }
    if (bands > 0)
        put(out, STYLE_FAINT, " %d", map->ranks.end - 1);
    terminal_end_line(out);
}

static Style style_of(const Stall *stall)
{
    return stall->verdict == STALL_DEADLOCK ? STYLE_FAILURE : STYLE_WARNING;
}

void sketch_gist(Terminal *out, const Picture *picture)
{
    g_autoptr(GPtrArray) warnings = picture_warnings(picture);
    if (picture->stall || picture->silent_nodes) {
        sketch_line(out, picture->stall ? style_of(picture->stall) : STYLE_WARNING,
                    picture->stall ? picture->stall->headline : warnings->pdata[0]);
        return;
    }
    for (unsigned i = 0; i < picture->activities->len && out->column < out->width; i++) {
        const Activity *activity = picture->activities->pdata[i];
        put(out, STYLE_FAINT, "%s", i ? out->glyphs->separator : "Now  ");
        put(out, STYLE_PLAIN, "%s %s%s%s", units_count(activity->rank_count).text, activity->what,
            activity->place ? " in " : "", activity->place ?: "");
    }
    terminal_end_line(out);
}

void sketch_alerts(Terminal *out, const Picture *picture)
{
    if (picture->stall)
        terminal_paragraph(out, style_of(picture->stall), picture->stall->headline);
    g_autoptr(GPtrArray) warnings = picture_warnings(picture);
    terminal_warnings(out, warnings);
}

void sketch_stories(Terminal *out, const Stall *stall, unsigned most)
{
    int indent = out->column;
    for (unsigned i = 0; i < MIN(stall->stories->len, most); i++) {
        const StallStory *story = &g_array_index(stall->stories, StallStory, i);
        g_autofree char *text = stall_tell_story(story);
        terminal_move_to(out, indent);
        terminal_paragraph(out, story->is_cause ? STYLE_STRONG : STYLE_PLAIN, text);
        if (story->stack) {
            terminal_move_to(out, indent + 4);
            terminal_paragraph(out, STYLE_FAINT, story->stack);
        }
    }
    if (stall->stories->len > most) {
        terminal_move_to(out, indent);
        put(out, STYLE_FAINT, "and %u more groups of ranks", stall->stories->len - most);
        terminal_end_line(out);
    }
}

void sketch_activities(Terminal *out, const Picture *picture)
{
    static const char *const headings[] = {"Ranks", "Are in", "Longest"};
    const int widths[] = {out->width / 4, 22, 9};
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        put_field(out, STYLE_ACCENT, headings[i], widths[i]);
    sketch_line(out, STYLE_ACCENT, "At");
    for (unsigned i = 0; i < picture->activities->len; i++) {
        const Activity *activity = picture->activities->pdata[i];
        g_autofree char *ranks = rank_set_brief(activity->ranks);
        put_field(out, STYLE_PLAIN, ranks, widths[0]);
        put_field(out, activity->is_in_mpi ? STYLE_PURPLE : STYLE_PLAIN, activity->what, widths[1]);
        put_field(out, STYLE_PLAIN,
                  activity->is_in_mpi ? units_time(activity->longest_ns).text : "", widths[2]);
        sketch_line(out, STYLE_PLAIN, activity->place ?: "");
    }
}

void sketch_nodes(Terminal *out, const Picture *picture)
{
    static const char *const headings[] = {"Node",   "State", "Ranks", "CPU",
                                           "Memory", "In/s",  "Out/s"};
    const int widths[] = {CLAMP(out->width - 60, 12, 32), 11, 7, 8, 11, 11, 11};
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        put_field(out, STYLE_ACCENT, headings[i], widths[i]);
    terminal_end_line(out);
    for (unsigned i = 0; i < picture->nodes->len; i++) {
        const PictureNode *node = &g_array_index(picture->nodes, PictureNode, i);
        put_field(out, STYLE_PLAIN, node->name, widths[0]);
        put_field(out, node->is_silent ? STYLE_WARNING : STYLE_PLAIN, node->state, widths[1]);
        put_field(out, STYLE_PLAIN, units_count(node->rank_count).text, widths[2]);
        if (!node->is_silent && !isnan(node->busy)) {
            put_field(out, STYLE_PLAIN, units_share(node->busy).text, widths[3]);
            put_field(out, STYLE_PLAIN, units_bytes(node->used_bytes).text, widths[4]);
            put_field(out, STYLE_PLAIN, units_bytes(llround(node->received_per_s)).text, widths[5]);
            put_field(out, STYLE_PLAIN, units_bytes(llround(node->sent_per_s)).text, widths[6]);
        }
        terminal_end_line(out);
    }
}

static void put_band(Terminal *out, const Axis *axis, int32_t band)
{
    RankRange range = axis_band(axis, band);
    g_autoptr(RankSet) ranks = rank_set_new();
    rank_set_append(ranks, range.first, range.last);
    g_autofree char *text = rank_set_text(ranks);
    terminal_put_right(out, STYLE_FAINT, text, LABEL_WIDTH - 1);
    terminal_move_to(out, out->column + 1);
}

/* The heading of a chart whose cells take `width` columns. */
static void put_scale(Terminal *out, const char *rows, const char *start, const char *end,
                      int width)
{
    terminal_put_right(out, STYLE_ACCENT, rows, LABEL_WIDTH - 1);
    terminal_move_to(out, LABEL_WIDTH);
    put(out, STYLE_ACCENT, "%s", start);
    terminal_move_to(out, MAX(out->column + 1, LABEL_WIDTH + width - text_width(end)));
    put(out, STYLE_ACCENT, "%s", end);
}

int sketch_map_columns(int width)
{
    return (width - LABEL_WIDTH) / 2;
}

void sketch_map(Terminal *out, const RankMap *map, const Picture *picture)
{
    int room = sketch_map_columns(out->width);
    put_scale(out, "Rank", "0 s", units_time(map->columns * map->column_ns).text, room);
    terminal_move_to(out, LABEL_WIDTH + room + 1);
    sketch_line(out, STYLE_ACCENT, "Now");
    for (int32_t row = 0; row < map->ranks.bands; row++) {
        put_band(out, &map->ranks, row);
        for (int cell = 0; cell < room; cell++)
            put_mpi_share(out, map->mpi_shares[row * map->columns + cell * map->columns / room], 1);
        g_autofree char *now = rank_map_activity(picture, axis_band(&map->ranks, row));
        put(out, STYLE_PLAIN, " %s", now);
        terminal_end_line(out);
    }
    terminal_move_to(out, LABEL_WIDTH);
    put(out, STYLE_FAINT, "computing ");
    for (int level = 0; level < LEVELS; level++)
        put_mpi_share(out, ((float)level + 0.5F) / LEVELS, 1);
    sketch_line(out, STYLE_FAINT, " in MPI; blank was not seen");
}

int sketch_matrix_columns(int width)
{
    return width - LABEL_WIDTH;
}

void sketch_matrix(Terminal *out, const Matrix *matrix)
{
    int across = matrix->receivers.bands;
    int cells = CLAMP(sketch_matrix_columns(out->width) / MAX(across, 1), 1, 4);
    double most = 1;
    for (int i = 0; i < matrix->senders.bands * across; i++)
        most = MAX(most, matrix->cells[i].bytes);
    g_autofree char *first = g_strdup_printf("to %d", matrix->receivers.first);
    put_scale(out, "From", first, units_count(MAX(matrix->receivers.end - 1, 0)).text,
              across * cells);
    terminal_end_line(out);
    for (int32_t row = 0; row < matrix->senders.bands; row++) {
        put_band(out, &matrix->senders, row);
        for (int cell = 0; cell < across * cells; cell++) {
            Traffic traffic = matrix->cells[row * across + cell / cells];
            int level = LEVELS - 1 - (int)(log2(most / MAX(traffic.bytes, 1)) / 2);
            put(out, STYLE_ACCENT, "%s", traffic.messages > 0 ? shade(level) : " ");
        }
        terminal_end_line(out);
    }
    terminal_move_to(out, LABEL_WIDTH);
    put(out, STYLE_FAINT, "%s is up to %s sent; each lighter shade, a quarter as much",
        shade(LEVELS - 1), units_bytes((int64_t)MIN(most, 0x1p62)).text);
    terminal_end_line(out);
}
