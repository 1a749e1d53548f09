/* Ranges are sorted by start. Each links to the nearest earlier one that is still open at its
 * start, so the chain from the last range before an address has every range that holds it. */
#include "symbols/range_index.h"

#include <stdbool.h>

#define NO_RANGE UINT32_MAX

enum {
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
};

struct RangeIndex {
    Range *ranges;
    uint32_t count;
    uint32_t capacity;
    bool is_sorted;
};

RangeIndex *range_index_new(void)
{
    return g_new0(RangeIndex, 1);
}

void range_index_free(RangeIndex *index)
{
    if (index)
        g_free(index->ranges);
    g_free(index);
}

void range_index_add(RangeIndex *index, uint64_t start, uint64_t end, uint32_t value)
{
    if (start >= end)
        return;
    if (index->count == index->capacity) {
        index->capacity = MAX(16, 2 * index->capacity);
        index->ranges = g_renew(Range, index->ranges, index->capacity);
    }
    index->ranges[index->count++] = (Range){.start = start, .end = end, .value = value};
    index->is_sorted = false;
}

static void sort_by_digit(const Range *from, Range *to, uint32_t count, unsigned shift)
{
    uint32_t position[DIGITS + 1] = {0};
    for (uint32_t i = 0; i < count; i++)
        position[(from[i].start >> shift) % DIGITS + 1]++;
    for (unsigned digit = 1; digit < DIGITS; digit++)
        position[digit] += position[digit - 1];
    for (uint32_t i = 0; i < count; i++)
        to[position[(from[i].start >> shift) % DIGITS]++] = from[i];
}

/* A radix sort: stable, and several times quicker than qsort on a compiler's symbols. */
static void sort_by_start(RangeIndex *index)
{
    uint64_t varying_bits = 0;
    for (uint32_t i = 1; i < index->count; i++)
        varying_bits |= index->ranges[i].start ^ index->ranges[0].start;
    Range *spare = g_new(Range, index->count);
    for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
        if ((varying_bits >> shift) % DIGITS == 0)
            continue;
        Range *sorted = spare;
        sort_by_digit(index->ranges, sorted, index->count, shift);
        spare = index->ranges;
        index->ranges = sorted;
    }
    g_free(spare);
    index->capacity = index->count;
    index->ranges = g_renew(Range, index->ranges, index->capacity);
}

static uint32_t first_still_open(const RangeIndex *index, uint32_t position, uint64_t address)
{
    while (position != NO_RANGE && index->ranges[position].end <= address)
        position = index->ranges[position].outer;
    return position;
}

static void prepare(RangeIndex *index)
{
    sort_by_start(index);
    for (uint32_t i = 0; i < index->count; i++) {
        Range *range = &index->ranges[i];
        range->outer = i ? first_still_open(index, i - 1, range->start) : NO_RANGE;
    }
    index->is_sorted = true;
}

const Range *range_index_preceding(RangeIndex *index, uint64_t address)
{
    if (!index->is_sorted)
        prepare(index);
    uint32_t low = 0;
    uint32_t high = index->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (index->ranges[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &index->ranges[low - 1] : NULL;
}

const Range *range_index_find(RangeIndex *index, uint64_t address)
{
    const Range *range = range_index_preceding(index, address);
    return !range || address < range->end ? range : range_index_next(index, range, address);
}

const Range *range_index_next(const RangeIndex *index, const Range *range, uint64_t address)
{
    uint32_t position = first_still_open(index, range->outer, address);
    return position == NO_RANGE ? NULL : &index->ranges[position];
}

uint64_t range_index_next_start(RangeIndex *index, uint64_t address)
{
    const Range *before = range_index_preceding(index, address);
    size_t next = before ? (size_t)(before - index->ranges) + 1 : 0;
    return next < index->count ? index->ranges[next].start : UINT64_MAX;
}
