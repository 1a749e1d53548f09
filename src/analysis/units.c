#include "analysis/units.h"

#include <glib.h>
#include <math.h>
#include <string.h>

static const struct {
    const char *name;
    double ns;
} time_units[] = {
    {"ns", 1},   {"us", 1e3},   {"ms", 1e6},   {"s", 1e9},  {"", 1e9},
    {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}, {"µs", 1e3},
};
#define SECONDS 3

/* For three significant digits. */
static int decimals_of(double value)
{
    return value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
}

Figure units_time(int64_t ns)
{
    size_t unit = 0;
    while (unit < SECONDS && (double)ns >= 999.5 * time_units[unit].ns)
        unit++;
    double value = (double)ns / time_units[unit].ns;
    int decimals = unit == 0 ? 0 : decimals_of(value);
    Figure figure;
    if (value >= 9999.5)
        g_snprintf(figure.text, sizeof figure.text, "%s s", units_count(llround(value)).text);
    else
        g_snprintf(figure.text, sizeof figure.text, "%.*f %s", decimals, value,
                   time_units[ns ? unit : SECONDS].name);
    return figure;
}

Figure units_count(int64_t count)
{
    char digits[24];
    int length = g_snprintf(digits, sizeof digits, "%" G_GINT64_FORMAT, count);
    Figure figure = {0};
    for (int i = 0, end = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            figure.text[end++] = ',';
        figure.text[end++] = digits[i];
    }
    return figure;
}

Figure units_bytes(int64_t bytes)
{
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1023.5; unit++)
        value /= 1024;
    int decimals = unit == 0 ? 0 : decimals_of(value);
    Figure figure;
    g_snprintf(figure.text, sizeof figure.text, "%.*f %s", decimals, value, names[unit]);
    return figure;
}

Figure units_compact(int64_t count)
{
    if (count < 10000)
        return units_count(count);
    double value = (double)count / 1000;
    const char *prefix = "kMGTPE";
    for (; value >= 999.5; prefix++)
        value /= 1000;
    Figure figure;
    g_snprintf(figure.text, sizeof figure.text, "%.*f %c", decimals_of(value), value, *prefix);
    return figure;
}

Figure units_ratio(double ratio)
{
    Figure figure = {"<0.01"};
    if (ratio == 0 || fabs(ratio) >= 0.005)
        g_snprintf(figure.text, sizeof figure.text, "%.*f", decimals_of(fabs(ratio)), ratio);
    return figure;
}

bool number_is_whole(double value)
{
    return value == trunc(value) && fabs(value) <= 0x1p53;
}

Figure units_number(double value)
{
    Figure figure;
    if (number_is_whole(value))
        g_snprintf(figure.text, sizeof figure.text, "%s%s", value < 0 ? "-" : "",
                   units_count((int64_t)fabs(value)).text);
    else
        g_ascii_formatd(figure.text, sizeof figure.text, "%.6g", value);
    return figure;
}

Figure units_share(double share)
{
    Figure figure;
    if (share == 0 || share == 1)
        g_snprintf(figure.text, sizeof figure.text, "%.0f%%", share * 100);
    else if (share < 0.0005)
        g_strlcpy(figure.text, "<0.1%", sizeof figure.text);
    else
        g_snprintf(figure.text, sizeof figure.text, "%.1f%%",
                   (share < 1 ? fmin(share, 0.999) : share) * 100);
    return figure;
}

Figure units_figure(Unit unit, int64_t amount)
{
    static Figure (*const spellers[])(int64_t) = {
        [UNIT_TIME] = units_time, [UNIT_BYTES] = units_bytes, [UNIT_COUNT] = units_count};
    return spellers[unit](amount);
}

const char *unit_suffix(Unit unit)
{
    static const char *const suffixes[] = {
        [UNIT_TIME] = "_ns", [UNIT_BYTES] = "_bytes", [UNIT_COUNT] = "_count"};
    return suffixes[unit];
}

bool units_parse_time(const char *text, int64_t *ns)
{
    char *unit;
    double value = g_ascii_strtod(text, &unit);
    if (unit == text)
        return false;
    unit += strspn(unit, " ");
    for (size_t i = 0; i < G_N_ELEMENTS(time_units); i++) {
        double scaled = value * time_units[i].ns;
        if (g_str_equal(unit, time_units[i].name) && scaled >= 0 && scaled < 9e18) {
            *ns = llround(scaled);
            return true;
        }
    }
    return false;
}

double share_of(int64_t part, int64_t whole)
{
    return whole > 0 && part >= 0 ? (double)part / (double)whole : NAN;
}
