/* The reader's checks of the timed rows that have a PlainLayout, a column at a time. */
#include <string.h>

#include "store/plain_events.h"
#include "store/scan.h"

#define UNRESOLVED UINT32_MAX

static void add_up(Scan *scan, const PlainLayout *layout, EventField field, const GArray *rows)
{
    unsigned __int128 sum = 0;
    FOR_EACH_ROW (layout, rows)
        sum += ROW_MEMBER(uint64_t, field);
    scan_add_up(scan, (int64_t)MIN(sum, INT64_MAX));
}

static bool resolve_id(Scan *scan, EventField field, TableKind table, uint32_t *id)
{
    scan_require(scan, *id != 0 || field.is_optional, "a timed row belongs to nothing");
    uint32_t rank = *id;
    return (table != PROCESSES || scan_resolve(scan, RANKS, &rank)) &&
           scan_resolve(scan, table, id);
}

/* Returns whether any id is now UNRESOLVED. */
static bool resolve_ids(Scan *scan, const PlainLayout *layout, EventField field, GArray *rows)
{
    static const TableKind tables[] = {[FIELD_PROCESS] = PROCESSES,
                                       [FIELD_THREAD] = THREADS,
                                       [FIELD_NODE] = NODES,
                                       [FIELD_SITE] = MPI_SITES,
                                       [FIELD_REGION] = REGIONS};
    TableKind table = tables[field.type];
    /* Where a table's ids have no gaps, each is its own index. */
    uint32_t gapless = table != PROCESSES && scan_ids_are_indexes(scan->source, table)
                           ? scan->source->ids[table]->len
                           : 0;
    uint32_t least = !field.is_optional;
    bool has_unresolved = false;
    FOR_EACH_ROW (layout, rows) {
        uint32_t *id = &ROW_MEMBER(uint32_t, field);
        if ((*id >= least && *id < gapless) || resolve_id(scan, field, table, id))
            continue;
        *id = UNRESOLVED;
        has_unresolved = true;
    }
    return has_unresolved;
}

static void drop_unresolved(const PlainLayout *layout, EventField field, GArray *rows)
{
    guint kept = 0;
    FOR_EACH_ROW (layout, rows)
        if (ROW_MEMBER(uint32_t, field) != UNRESOLVED)
            memmove(rows->data + layout->row_size * kept++, row, layout->row_size);
    g_array_set_size(rows, kept);
}

void scan_resolve_plain(Scan *scan, EventKind kind, GArray *rows)
{
    const PlainLayout *layout = plain_layout(kind);
    for (size_t i = 0; i < layout->count; i++) {
        EventField field = layout->fields[i];
        if (field.type == FIELD_AMOUNT)
            add_up(scan, layout, field, rows);
        else if (field.type >= FIELD_PROCESS && resolve_ids(scan, layout, field, rows))
            drop_unresolved(layout, field, rows);
    }
    if (scan->damage)
        g_array_set_size(rows, 0);
}
