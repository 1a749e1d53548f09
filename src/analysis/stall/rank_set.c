#include "analysis/stall/rank_set.h"

#include <stdlib.h>

#include "analysis/units.h"

#define BRIEF_RANGES 5

RankSet *rank_set_new(void)
{
    return g_array_new(false, false, sizeof(RankRange));
}

static bool take_rank(const char **at, int32_t size, int32_t *rank)
{
    if (!g_ascii_isdigit(**at))
        return false;
    guint64 number = g_ascii_strtoull(*at, (char **)at, 10);
    *rank = (int32_t)number;
    return number < (guint64)size;
}

RankSet *rank_set_parse(const char *text, int32_t size)
{
    g_autoptr(RankSet) set = rank_set_new();
    for (const char *at = text ?: "";; at++) {
        RankRange range = {0};
        if (!take_rank(&at, size, &range.first))
            return NULL;
        range.last = range.first;
        if (*at == '-') {
            at++;
            if (!take_rank(&at, size, &range.last) || range.last < range.first)
                return NULL;
        }
        g_array_append_val(set, range);
        if (*at != ',') {
            rank_set_tidy(set);
            return *at ? NULL : g_steal_pointer(&set);
        }
    }
}

void rank_set_append(RankSet *set, int32_t first, int32_t last)
{
    RankRange *latest = set->len ? &g_array_index(set, RankRange, set->len - 1) : NULL;
    if (latest && first <= latest->last + 1)
        latest->last = MAX(latest->last, last);
    else
        g_array_append_vals(set, (&(RankRange){first, last}), 1);
}

static int compare_starts(const void *one, const void *other)
{
    return ((const RankRange *)one)->first - ((const RankRange *)other)->first;
}

void rank_set_tidy(RankSet *set)
{
    g_array_sort(set, compare_starts);
    g_autoptr(RankSet) sorted = g_array_copy(set);
    g_array_set_size(set, 0);
    EACH_RANGE (range, sorted)
        rank_set_append(set, range->first, range->last);
}

RankSet *rank_set_without(const RankSet *set, const RankSet *others)
{
    RankSet *rest = rank_set_new();
    unsigned next = 0;
    EACH_RANGE (range, set) {
        int32_t from = range->first;
        for (; next < others->len; next++) {
            RankRange hole = g_array_index(others, RankRange, next);
            if (hole.first > from && from <= range->last)
                rank_set_append(rest, from, MIN(hole.first - 1, range->last));
            from = MAX(from, hole.last + 1);
            if (hole.last >= range->last)
                break;
        }
        if (from <= range->last)
            rank_set_append(rest, from, range->last);
    }
    return rest;
}

static int compare_to_range(const void *key, const void *element)
{
    const RankRange *range = element;
    int32_t rank = *(const int32_t *)key;
    return (rank > range->last) - (rank < range->first);
}

bool rank_set_has(const RankSet *set, int32_t rank)
{
    return set->len && bsearch(&rank, set->data, set->len, sizeof(RankRange), compare_to_range);
}

int64_t rank_set_count(const RankSet *set)
{
    int64_t count = 0;
    EACH_RANGE (range, set)
        count += range->last - range->first + 1;
    return count;
}

static void append_ranges(GString *text, const RankSet *set, unsigned from, unsigned to)
{
    for (unsigned i = from; i < to; i++) {
        RankRange range = g_array_index(set, RankRange, i);
        g_string_append_printf(text, "%s%d", text->len ? "," : "", range.first);
        if (range.last > range.first)
            g_string_append_printf(text, "-%d", range.last);
    }
}

char *rank_set_text(const RankSet *set)
{
    GString *text = g_string_new(NULL);
    append_ranges(text, set, 0, set->len);
    return g_string_free(text, false);
}

char *rank_set_brief(const RankSet *set)
{
    if (set->len <= BRIEF_RANGES)
        return rank_set_text(set);
    GString *text = g_string_new(NULL);
    append_ranges(text, set, 0, BRIEF_RANGES - 2);
    g_string_append(text, ",...");
    append_ranges(text, set, set->len - 1, set->len);
    g_string_append_printf(text, " (%s in all)", units_count(rank_set_count(set)).text);
    return g_string_free(text, false);
}

char *rank_set_phrase(const RankSet *set)
{
    g_autofree char *brief = rank_set_brief(set);
    return g_strconcat(rank_set_count(set) == 1 ? "rank " : "ranks ", brief, NULL);
}
