#include "race/answer.h"

#include <math.h>

#include "output/screen.h"
#include "output/stat.h"
#include "record/child.h"

#define TEXT_WIDTH 100
#define NARROW_INTERVAL 1.01 /* which takes one more decimal */

static const struct {
    const char *name, *phrase;
    Style style;
} outcomes[] = {
    [OUTCOME_BASELINE] = {"baseline"},
    [OUTCOME_UNKNOWN] = {"unknown", "cannot yet be told from", STYLE_STRONG},
    [OUTCOME_NO_DIFFERENT] = {"no-different", "is no different from", STYLE_STRONG},
    [OUTCOME_SLOWER] = {"slower", "is slower than", STYLE_FAILURE},
    [OUTCOME_FASTER] = {"faster", "is faster than", STYLE_GREEN},
};

static Table *table_of_commands(const Standings *standings)
{
    static const Column columns[] = {
        {"name", COLUMN_TEXT, ""},
        {"command", COLUMN_TEXT, "Command"},
        {"runs", COLUMN_COUNT},
        {"wall_ns", COLUMN_TIME, "Wall"},
        {"min_ns", COLUMN_TIME, "Fastest", true},
        {"max_ns", COLUMN_TIME, "Slowest", true},
        {"mean_ns", COLUMN_TIME},
        {"stddev_ns", COLUMN_TIME},
        {"user_ns", COLUMN_TIME, "User"},
        {"system_ns", COLUMN_TIME, "System"},
        {"peak_bytes", COLUMN_BYTES, "Peak memory"},
        {"verdict", COLUMN_TEXT},
        {"ratio", COLUMN_RATIO},
        {"ratio_low", COLUMN_RATIO},
        {"ratio_high", COLUMN_RATIO},
        {"confidence", COLUMN_SHARE},
        {"cpu_ratio", COLUMN_RATIO},
        {"cpu_ratio_low", COLUMN_RATIO},
        {"cpu_ratio_high", COLUMN_RATIO},
        {"shell_ns", COLUMN_TIME},
        {"failures", COLUMN_COUNT},
        {0},
    };
    Table *table = table_new("commands", columns);
    for (unsigned i = 0; i < standings->race->count; i++) {
        const Entrant *entrant = &standings->race->entrants[i];
        const Standing *its = &standings->of[i];
        TABLE_ADD(table, {.text = entrant->name}, {.text = entrant->command},
                  {.integer = entrant->laps->len}, {.integer = its->wall_ns},
                  {.integer = its->min_ns}, {.integer = its->max_ns}, {.integer = its->mean_ns},
                  {.integer = its->stddev_ns}, {.integer = its->user_ns},
                  {.integer = its->system_ns}, {.integer = its->peak_bytes},
                  {.text = outcomes[its->outcome].name}, {.real = its->ratio.centre},
                  {.real = its->ratio.low}, {.real = its->ratio.high},
                  {.real = its->ratio.confidence}, {.real = its->cpu_ratio.centre},
                  {.real = its->cpu_ratio.low}, {.real = its->cpu_ratio.high},
                  {.integer = standings->is_net_of_shell ? standings->shell_ns : 0},
                  {.integer = its->failures});
    }
    return table;
}

static Table *table_of_runs(const Race *race)
{
    static const Column columns[] = {
        {"name", COLUMN_TEXT, ""},
        {"command", COLUMN_TEXT, "Command"},
        {"round", COLUMN_COUNT, "Round"},
        {"turn", COLUMN_COUNT, "Turn"},
        {"wall_ns", COLUMN_TIME, "Wall"},
        {"user_ns", COLUMN_TIME, "User"},
        {"system_ns", COLUMN_TIME, "System"},
        {"peak_bytes", COLUMN_BYTES, "Peak memory"},
        {"exit_status", COLUMN_ID, "Status", true},
        {0},
    };
    Table *table = table_new("runs", columns);
    for (unsigned round = 0, last = race_rounds(race); round <= last; round++) {
        for (unsigned i = 0; i < race->count; i++) {
            const Entrant *entrant = &race->entrants[i];
            if (round == entrant->laps->len)
                continue;
            const Lap *lap = &g_array_index(entrant->laps, Lap, round);
            TABLE_ADD(table, {.text = entrant->name}, {.text = entrant->command},
                      {.integer = round + 1}, {.integer = lap->turn},
                      {.integer = lap->timing.wall_ns}, {.integer = lap->timing.user_ns},
                      {.integer = lap->timing.system_ns}, {.integer = lap->timing.peak_bytes},
                      {.integer = child_exit_status(&(Child){.status = lap->timing.status})});
        }
    }
    return table;
}

static void put_ratio(Terminal *terminal, const char *label, Interval ratio)
{
    int decimals = ratio.centre < 1 ? 1 - (int)floor(log10(ratio.centre))
                                    : MAX(2 - (int)log10(ratio.centre), 0);
    decimals += ratio.high / ratio.low < NARROW_INTERVAL;
    g_autofree char *range = ratio.confidence > 0 ? g_strdup_printf(" (%.*f to %.*f)", decimals,
                                                                    ratio.low, decimals, ratio.high)
                                                  : g_strdup("");
    screen_put_fact(terminal, STYLE_PLAIN, "%.*f times %s%s", decimals, ratio.centre, label, range);
}

static void put_verdict(Terminal *terminal, const Standings *standings, unsigned index)
{
    const Entrant *entrants = standings->race->entrants;
    const Standing *standing = &standings->of[index];
    g_autofree char *verdict = g_strdup_printf(
        "%s %s %s%s", entrants[index].name, outcomes[standing->outcome].phrase, entrants[0].name,
        standing->outcome == OUTCOME_NO_DIFFERENT ? ", within noise" : "");
    terminal_put(terminal, outcomes[standing->outcome].style, verdict);
    terminal_end_line(terminal);
    if (race_rounds(standings->race) == 0)
        return;
    Interval ratio = standing->ratio;
    if (standing->outcome == OUTCOME_FASTER)
        put_ratio(terminal, "as fast",
                  (Interval){1 / ratio.centre, 1 / ratio.high, 1 / ratio.low, ratio.confidence});
    else
        put_ratio(terminal, "as long", ratio);
    put_ratio(terminal, "the CPU time", standing->cpu_ratio);
    terminal_end_line(terminal);
}

static void put_head(const Standings *standings, FILE *out)
{
    const Race *race = standings->race;
    g_autoptr(Terminal) terminal = terminal_new(out, TEXT_WIDTH);
    unsigned rounds = race_rounds(race);
    g_autoptr(GString) method = g_string_new(units_count(rounds).text);
    g_string_append(method, rounds == 1 ? " run" : " runs");
    if (race->count > 1)
        g_string_append(method, " each, in random turns");
    if (race->warmups > 0)
        g_string_append_printf(method, ", after %u to warm up", race->warmups);
    terminal_put(terminal, STYLE_STRONG, "Dwell bench  ");
    terminal_paragraph(terminal, STYLE_PLAIN, method->str);
    terminal_end_line(terminal);
    for (unsigned i = 1; i < race->count; i++)
        put_verdict(terminal, standings, i);
    if (race->count > 1)
        terminal_end_line(terminal);
}

static void add_notes(const Standings *standings, bool lists_runs, GPtrArray *notes)
{
    const Race *race = standings->race;
    GString *note = g_string_new(lists_runs ? "Times are as measured" : "Times are medians");
    if (standings->is_net_of_shell && !lists_runs)
        g_string_append_printf(note, ", less the %s that %s takes to start",
                               units_time(standings->shell_ns).text, race->shell.command);
    if (race->count > 1 && race_rounds(race) > 1)
        g_string_append_printf(note, ". Ratios are taken round by round, with %.4g%% intervals",
                               standings->of[1].ratio.confidence * 100);
    g_ptr_array_add(notes, g_string_free(g_string_append_c(note, '.'), false));
}

void answer_write(const Standings *standings, bool lists_runs, const TableFormat *format, FILE *out)
{
    g_autoptr(Table) table =
        lists_runs ? table_of_runs(standings->race) : table_of_commands(standings);
    standings_warn(standings, table->warnings);
    if (format->for_people) {
        put_head(standings, out);
        add_notes(standings, lists_runs, table->notes);
    }
    output_table(table, format, out);
}
