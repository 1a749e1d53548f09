#include "ui/monitor/sketch.h"

#include <math.h>

#include "analysis/units.h"
#include "output/text.h"

#define LABEL_WIDTH 12
#define SHARE_WIDTH 5
#define STRIP_FIGURE_WIDTH 10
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

void sketch_rule(Terminal *out)
{
    terminal_move_to(out, out->column > 0 ? MIN(out->column + 1, out->width) : 0);
    g_autoptr(GString) rule = g_string_new(NULL);
    for (int column = out->column; column < out->width; column++)
        g_string_append(rule, out->glyphs->level);
    sketch_line(out, STYLE_FAINT, rule->str);
}

/* In `width` cells, for which a place gives up its scopes and template arguments. */
static void put_place(Terminal *out, const char *before, const char *place, int width)
{
    width = MIN(width, out->width - out->column) - text_width(before);
    if (!place || width <= 0)
        return;
    g_autofree char *safe = text_escape(place);
    g_autofree char *fitted = text_shorten_function(safe, width, out->glyphs->ellipsis);
    put(out, STYLE_FAINT, "%s", before);
    put(out, STYLE_PLAIN, "%s", fitted);
}

static Style style_of_share(double share)
{
    return share < 0.5 ? STYLE_GREEN : STYLE_PURPLE;
}

static const char *shade(int level)
{
    static const char *const shades[][LEVELS] = {{".", ":", "+", "*", "#"},
                                                 {"·", "░", "▒", "▓", "█"}};
    return shades[g_get_charset(NULL)][CLAMP(level, 0, LEVELS - 1)];
}

static void put_mpi_share(Terminal *out, float share)
{
    if (isnan(share))
        terminal_move_to(out, out->column + 1);
    else
        terminal_put(out, style_of_share(share), shade((int)(share * LEVELS)));
}

static void put_clock(Terminal *out, int64_t elapsed_ns)
{
    int seconds = (int)(elapsed_ns / 1000000000);
    if (seconds >= 3600)
        put(out, STYLE_STRONG, "%d:%02d:%02d", seconds / 3600, seconds / 60 % 60, seconds % 60);
    else
        put(out, STYLE_STRONG, "%d:%02d", seconds / 60, seconds % 60);
}

void sketch_totals(Terminal *out, const Picture *picture)
{
    const char *dot = out->glyphs->separator;
    put(out, STYLE_FAINT, "%s%s ", out->glyphs->level, out->glyphs->level);
    put(out, STYLE_ACCENT, "Dwell ");
    put_clock(out, picture->elapsed_ns);
    if (picture->wants_pause)
        put(out, STYLE_WARNING, "%spaused", dot);
    unsigned nodes = picture->nodes->len;
    if (picture->size == 0)
        put(out, STYLE_PLAIN, "%sno rank is through MPI_Init yet", dot);
    else
        put(out, STYLE_PLAIN, "%s%s rank%s on %u node%s", dot, units_count(picture->size).text,
            picture->size == 1 ? "" : "s", nodes, nodes == 1 ? "" : "s");
    if (!isnan(picture->mpi_share))
        put(out, STYLE_PLAIN, "%s%s in MPI", dot, units_share(picture->mpi_share).text);
    if (picture->size > 1 && picture->busiest_rank >= 0)
        put(out, STYLE_PLAIN, "%sleast: rank %d, %s", dot, picture->busiest_rank,
            units_share(picture->busiest_share).text);
    sketch_rule(out);
}

int sketch_strip_columns(int width)
{
    return MAX(width - 40, width / 2);
}

/* Reports come a little late, so the last second or two stand for now. */
static double recent_share(const RankMap *map, int32_t row)
{
    int recent = (int)MAX(2000000000 / map->column_ns, 1) + 1;
    double sum = 0, count = 0;
    for (int32_t column = MAX(map->columns - recent, 0); column < map->columns; column++) {
        float share = map->mpi_shares[row * map->columns + column];
        sum += isnan(share) ? 0 : share;
        count += !isnan(share);
    }
    return count > 0 ? sum / count : NAN;
}

static void put_height(Terminal *out, double share)
{
    static const char *const heights[][8] = {{"_", ".", ":", "-", "=", "+", "*", "#"},
                                             {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};
    put(out, style_of_share(share), "%s",
        isnan(share) ? " " : heights[g_get_charset(NULL)][CLAMP((int)(share * 8), 0, 7)]);
}

static void put_percent(Terminal *out, double share)
{
    int end = out->column + SHARE_WIDTH;
    if (!isnan(share))
        put(out, style_of_share(share), "%3.0f%%", share * 100);
    terminal_move_to(out, MIN(end, out->width));
}

void sketch_strip(Terminal *out, const RankMap *map)
{
    const Axis *ranks = &map->ranks;
    if (ranks->bands > 0)
        put(out, STYLE_FAINT, "In MPI  rank ");
    if (out->column + ranks->end * STRIP_FIGURE_WIDTH <= out->width) {
        for (int32_t rank = 0; rank < ranks->bands; rank++) {
            put(out, STYLE_PLAIN, "%s%d ", rank ? " " : "", rank);
            put_height(out, recent_share(map, rank));
            put_percent(out, recent_share(map, rank));
        }
    } else {
        put(out, STYLE_PLAIN, "0 ");
        for (int32_t row = 0; row < ranks->bands; row++)
            put_height(out, recent_share(map, row));
        put(out, STYLE_PLAIN, " %d", ranks->end - 1);
    }
    if (ranks->step > 1)
        put(out, STYLE_FAINT, ", least of each %d", ranks->step);
    terminal_end_line(out);
}

static Style style_of(const Stall *stall)
{
    return stall->verdict == STALL_DEADLOCK ? STYLE_FAILURE : STYLE_WARNING;
}

static Style style_of_activity(const Activity *activity)
{
    if (activity->is_in_mpi)
        return STYLE_PURPLE;
    return g_str_equal(activity->what, "computing") ? STYLE_GREEN : STYLE_WARNING;
}

void sketch_gist(Terminal *out, const Picture *picture)
{
    g_autoptr(GPtrArray) warnings = picture_warnings(picture);
    if (picture->stall || picture->silent_nodes) {
        sketch_line(out, picture->stall ? style_of(picture->stall) : STYLE_WARNING,
                    picture->stall ? picture->stall->headline : warnings->pdata[0]);
        return;
    }
    for (unsigned i = 0; i < picture->activities->len && out->column + LABEL_WIDTH < out->width;
         i++) {
        const Activity *activity = picture->activities->pdata[i];
        put(out, STYLE_FAINT, "%s", i ? out->glyphs->separator : "Now     ");
        put(out, STYLE_PLAIN, "%s ", units_count(activity->rank_count).text);
        put(out, style_of_activity(activity), "%s", activity->what);
        put_place(out, " in ", activity->place, MAX(out->width / 3, 32));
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
    unsigned count = MIN(stall->stories->len, most);
    for (unsigned i = 0; i < count; i++) {
        const StallStory *story = &g_array_index(stall->stories, StallStory, i);
        g_autofree char *text = stall_tell_story(story);
        terminal_move_to(out, indent);
        terminal_paragraph(out, story->is_cause ? STYLE_STRONG : STYLE_PLAIN, text);
        /* Neighbours that share a stack have it once, below the last. */
        if (story->stack && (i + 1 == count || g_strcmp0(story->stack, story[1].stack) != 0)) {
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
    static const char *const headings[] = {"Count", "Ranks", "Are in", "Longest"};
    const int widths[] = {8, out->width / 5, 18, 9};
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        put_field(out, STYLE_ACCENT, headings[i], widths[i]);
    sketch_line(out, STYLE_ACCENT, "At");
    for (unsigned i = 0; i < picture->activities->len; i++) {
        const Activity *activity = picture->activities->pdata[i];
        g_autofree char *ranks = rank_set_brief(activity->ranks);
        put_field(out, STYLE_PLAIN, units_count(activity->rank_count).text, widths[0]);
        put_field(out, STYLE_PLAIN, ranks, widths[1]);
        put_field(out, style_of_activity(activity), activity->what, widths[2]);
        put_field(out, STYLE_PLAIN,
                  activity->is_in_mpi ? units_time(activity->longest_ns).text : "", widths[3]);
        put_place(out, "", activity->place, out->width);
        terminal_end_line(out);
    }
}

static void put_use(Terminal *out, double share, Figure whole, int width)
{
    g_autofree char *text = g_strdup_printf("%s of %s", units_share(share).text, whole.text);
    put_field(out, STYLE_PLAIN, isnan(share) ? "" : text, width);
}

void sketch_nodes(Terminal *out, const Picture *picture)
{
    static const char *const headings[] = {"Node",   "State", "Ranks", "CPU",
                                           "Memory", "In/s",  "Out/s"};
    const int widths[] = {CLAMP(out->width - 68, 12, 32), 10, 6, 13, 19, 10, 10};
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        put_field(out, STYLE_ACCENT, headings[i], widths[i]);
    terminal_end_line(out);
    for (unsigned i = 0; i < picture->nodes->len; i++) {
        const PictureNode *node = &g_array_index(picture->nodes, PictureNode, i);
        put_field(out, STYLE_PLAIN, node->name, widths[0]);
        put_field(out, node->is_silent ? STYLE_WARNING : STYLE_PLAIN, node->state, widths[1]);
        put_field(out, STYLE_PLAIN, units_count(node->rank_count).text, widths[2]);
        if (!node->is_silent && !isnan(node->busy)) {
            put_use(out, node->busy, units_count(node->cpus), widths[3]);
            put_use(out, share_of(node->used_bytes, node->memory_bytes),
                    units_bytes(node->memory_bytes), widths[4]);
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

static void put_corner(Terminal *out, const char *heading)
{
    terminal_put_right(out, STYLE_ACCENT, heading, LABEL_WIDTH - 1);
    terminal_move_to(out, LABEL_WIDTH);
}

int sketch_map_columns(int width)
{
    return (width - LABEL_WIDTH) * 2 / 5;
}

static void put_map_row(Terminal *out, const RankMap *map, int32_t row, const Picture *picture)
{
    int room = sketch_map_columns(out->width);
    put_band(out, &map->ranks, row);
    for (int cell = 0; cell < room; cell++)
        put_mpi_share(out, map->mpi_shares[row * map->columns + cell * map->columns / room]);
    const RankMapLeader *leader = &map->leaders[row];
    const Activity *now = picture_activity(picture, leader->rank);
    terminal_move_to(out, out->column + 1);
    put_percent(out, leader->mpi_share);
    if (map->ranks.step > 1)
        put(out, STYLE_FAINT, " %*d:", snprintf(NULL, 0, "%d", map->ranks.end - 1), leader->rank);
    put(out, style_of_activity(now), " %s", now->what);
    put_place(out, " in ", now->place, out->width);
    terminal_end_line(out);
}

void sketch_map(Terminal *out, const RankMap *map, const Picture *picture)
{
    Figure end = units_time(map->columns * map->column_ns);
    put_corner(out, "Rank");
    put(out, STYLE_ACCENT, "0 s");
    terminal_put_right(out, STYLE_ACCENT, end.text,
                       LABEL_WIDTH + sketch_map_columns(out->width) - out->column);
    sketch_line(out, STYLE_ACCENT, "  MPI  Now");
    for (int32_t row = 0; row < map->ranks.bands; row++)
        put_map_row(out, map, row, picture);
    terminal_move_to(out, LABEL_WIDTH);
    put(out, STYLE_FAINT, "computing ");
    for (int level = 0; level < LEVELS; level++)
        put_mpi_share(out, ((float)level + 0.5F) / LEVELS);
    sketch_line(out, STYLE_FAINT,
                map->ranks.step > 1 ? " in MPI, for whichever of a row is least in it" : " in MPI");
}

int sketch_matrix_columns(int width)
{
    return width - LABEL_WIDTH;
}

/* Each band is `cells` wide. */
static void put_ticks(Terminal *out, const Axis *axis, int cells)
{
    int room = snprintf(NULL, 0, "%d ", axis->end - 1);
    int every = cells >= room ? 1 : 2 * room / cells;
    for (int band = 0; band < axis->bands; band += every) {
        terminal_move_to(out, LABEL_WIDTH + band * cells);
        if (out->column + room <= out->width)
            put(out, STYLE_ACCENT, "%d", axis_band(axis, band).first);
    }
    terminal_end_line(out);
}

void sketch_matrix(Terminal *out, const Matrix *matrix)
{
    int across = matrix->receivers.bands;
    int cells = CLAMP(sketch_matrix_columns(out->width) / MAX(across, 1), 1, 3);
    double most = 0;
    for (int i = 0; i < matrix->senders.bands * across; i++)
        most = MAX(most, matrix->cells[i].bytes);
    put_corner(out, "From \\ to");
    put_ticks(out, &matrix->receivers, cells);
    for (int32_t row = 0; row < matrix->senders.bands; row++) {
        put_band(out, &matrix->senders, row);
        for (int cell = 0; cell < across * cells; cell++) {
            Traffic traffic = matrix->cells[row * across + cell / cells];
            int fainter = (int)(log2(MAX(most, 1) / MAX(traffic.bytes, 1)) / 3);
            if (traffic.messages > 0)
                terminal_put(out, STYLE_ACCENT, shade(MAX(LEVELS - 1 - fainter, 1)));
            else
                terminal_put(out, STYLE_FAINT, cell % cells ? " " : shade(0));
        }
        terminal_end_line(out);
    }
    terminal_move_to(out, LABEL_WIDTH);
    put(out, STYLE_FAINT, "%s up to %s sent; each lighter shade, an eighth. No collectives.",
        shade(LEVELS - 1), units_bytes((int64_t)MIN(most, 0x1p62)).text);
    terminal_end_line(out);
}
