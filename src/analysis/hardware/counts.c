#include "analysis/hardware/counts.h"

const Column counts_columns[] = {
    {"event", COLUMN_TEXT, "Event", false},
    {"count", COLUMN_COUNT, "Count", false},
    {"counted_share", COLUMN_SHARE, "Counted", false},
    {"problem", COLUMN_TEXT, "Problem", false},
    {0},
};

void counts_fill(const Counts *counts, Table *table)
{
    g_autoptr(GArray) events = counts_events(counts);
    for (unsigned i = 0; i < events->len; i++) {
        const Event *event = &g_array_index(events, Event, i);
        TABLE_ADD(table, {.text = event->name}, {.integer = event->count},
                  {.real = event->counted_share}, {.text = event->problem});
    }
}
