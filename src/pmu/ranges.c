#include "pmu/ranges.h"

#include <glib.h>

bool ranges_next(const char **text, NumberRange *range)
{
    if (!g_ascii_isdigit(**text))
        return false;
    char *end = NULL;
    range->first = g_ascii_strtoull(*text, &end, 10);
    range->last = *end == '-' ? g_ascii_strtoull(end + 1, &end, 10) : range->first;
    *text = end + (*end == ',');
    return true;
}
