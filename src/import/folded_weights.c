#include "import/folded_weights.h"

#include <math.h>

#include "analysis/units.h"
#include "import/named_stacks.h"
#include "store/format.h"
#include "store/timeless.h"

/* Few stacks get this many samples, and no sample is as short as this many nanoseconds. */
#define LEAST_NANOSECONDS 20000
#define ASSUMED_SAMPLE_NS 1e6
#define NEGLIGIBLE_ROUNDING 1e-6
#define TOLERABLE_ROUNDING 1e-3

typedef struct {
    double ns;      /* that a weight of 1 stands for */
    bool is_period; /* so that whole weights are counts of samples */
} WeightUnit;

static const FoldedLine *line_at(const GArray *lines, unsigned index)
{
    return &g_array_index(lines, FoldedLine, index);
}

/* A period is a whole number of nanoseconds, which keeps the shares exact. */
static bool parse_unit(const char *text, WeightUnit *unit)
{
    char *rest = NULL;
    double number = g_ascii_strtod(text, &rest);
    g_autofree char *time = g_strconcat(rest == text ? "1" : "", text, NULL);
    int64_t ns = 0;
    if (g_ascii_strcasecmp(rest, "hz") == 0)
        ns = number >= 1e-3 && number <= 1e9 ? llround(1e9 / number) : 0;
    else if (!*rest || !units_parse_time(time, &ns))
        return false;
    *unit = (WeightUnit){(double)ns, rest != text};
    return ns > 0;
}

/* The share of the total that rounding to nanoseconds moves. */
static double rounding_of(const GArray *lines, double total, double unit_ns)
{
    double moved_ns = 0;
    for (unsigned i = 0; i < lines->len; i++)
        moved_ns += fabs(remainder(line_at(lines, i)->weight * unit_ns, 1));
    return moved_ns / (total * unit_ns);
}

static WeightUnit assume_unit(const GArray *lines, double total)
{
    unsigned heavy_lines = 0;
    for (unsigned i = 0; i < lines->len; i++)
        heavy_lines += line_at(lines, i)->weight >= LEAST_NANOSECONDS;
    if (heavy_lines * 2 >= lines->len)
        return (WeightUnit){1, false};
    WeightUnit unit = {ASSUMED_SAMPLE_NS, true};
    while (unit.ns < 1e18 && rounding_of(lines, total, unit.ns) > NEGLIGIBLE_ROUNDING)
        unit.ns *= 1000;
    return unit;
}

static void warn_of_assumption(WeightUnit unit, bool are_samples, StoreWriter *writer)
{
    g_autofree char *message = g_strdup_printf(
        "Folded stacks name no unit, so a weight of 1 was taken as %s%s of CPU time%s. Shares hold "
        "for any unit. To set it, import with --unit, as in us, 10ms or 99hz.",
        are_samples ? "a sample, and as " : "", units_time((int64_t)unit.ns).text,
        unit.ns == 1 ? ", as in Dwell's own export" : "");
    store_writer_put_warning(writer, STORE_TOPIC_UNIT, message);
}

bool folded_write_weights(const GArray *lines, const ImportOptions *options, StoreRun *run,
                          StoreWriter *writer, GError **error)
{
    double total = 0;
    bool are_whole = true;
    for (unsigned i = 0; i < lines->len; i++) {
        total += line_at(lines, i)->weight;
        are_whole &= number_is_whole(line_at(lines, i)->weight);
    }
    WeightUnit unit = options->unit ? (WeightUnit){0} : assume_unit(lines, total);
    if (options->unit && !parse_unit(options->unit, &unit)) {
        g_set_error(error, IMPORT_ERROR, IMPORT_ERROR_WRONG_CALL,
                    "--unit takes ns, us, ms or s; or for samples, a period or rate such as 10ms "
                    "or 99hz. It does not take '%s'.",
                    options->unit);
        return false;
    }
    if (total * unit.ns > (double)STORE_LARGEST_AMOUNT / 2)
        return stacks_refuse(options, error,
                             "its weights add up to over 18 years.\n"
                             "Give a smaller --unit, or divide them.");
    if (!(rounding_of(lines, total, unit.ns) <= TOLERABLE_ROUNDING))
        return stacks_refuse(options, error,
                             "its weights come to fractions of a nanosecond.\n"
                             "Give a larger --unit, or multiply them.");
    bool are_samples = unit.is_period && are_whole;
    for (const FoldedLine *line = line_at(lines, 0); line < line_at(lines, lines->len); line++)
        store_writer_add_total(writer, &(StoreSample){.stack_id = line->stack_id},
                               are_samples ? llround(line->weight) : 0,
                               llround(line->weight * unit.ns));
    run->cpu_time_grade = options->unit && !are_samples ? "sampled" : "estimated";
    if (!options->unit)
        warn_of_assumption(unit, are_samples, writer);
    else if (are_samples)
        run->frequency = llround(1e9 / unit.ns);
    return true;
}
