#include "timing/regions/tree.h"

/* As the store has it. */
#define OTHER_NAME "[other]"

enum {
    /* New names get no cells beyond these, so that histograms and OTHER_NAME still find some. */
    CELLS_FOR_NAMES = REGION_CELL_LIMIT / 8 * 7,
};

static uint32_t take_freed_cell(WireRegionArea *area)
{
    for (uint64_t list = area->free_cells; (uint32_t)list != 0;) {
        WireRegionCell *cell = &area->cells[(uint32_t)list];
        uint64_t rest = ((list >> 32) + 1) << 32 | cell->next_free;
        if (atomic_compare_exchange_weak(&area->free_cells, &list, rest)) {
            cell->next_free = 0;
            return (uint32_t)list;
        }
    }
    return 0;
}

static uint32_t take_cell(WireRegionArea *area, uint32_t limit)
{
    uint32_t cell = take_freed_cell(area);
    if (cell == 0 && area->cells_used < limit)
        cell = ++area->cells_used;
    return cell < REGION_CELL_LIMIT ? cell : 0;
}

uint32_t tree_take_cell(WireRegionArea *area)
{
    return take_cell(area, REGION_CELL_LIMIT);
}

static uint32_t *chain_of(uint32_t parent, const char *name)
{
    uint32_t hash = parent;
    for (size_t i = 0; i < REGION_NAME_SIZE && name[i]; i++)
        hash = (hash ^ (uint8_t)name[i]) * 16777619;
    return &seat.thread->chains[(hash ^ hash >> 16) % REGION_CHAINS];
}

static uint32_t find_or_make(uint32_t parent, RegionKind kind, const char *name, bool is_spare)
{
    WireRegionThread *thread = seat.thread;
    WireRegionCell *cells = seat.area->cells;
    uint32_t *chain = chain_of(parent, name);
    for (uint32_t cell = *chain; cell; cell = cells[cell].tally.next_in_chain)
        if (tree_tally_is(&cells[cell].tally, parent, kind, name))
            return cell;

    bool has_room = thread->tallies_made < REGION_TALLIES_PER_THREAD * (is_spare ? 2 : 1);
    uint32_t cell =
        has_room ? take_cell(seat.area, is_spare ? REGION_CELL_LIMIT : CELLS_FOR_NAMES) : 0;
    if (cell == 0)
        return 0;
    WireRegionTally *tally = &cells[cell].tally;
    tally->parent = parent;
    tally->kind = kind;
    tally->next_in_chain = *chain;
    memcpy(tally->name, name, strnlen(name, REGION_NAME_SIZE));
    *(thread->last_made ? &cells[thread->last_made].tally.next_made : &thread->first_made) = cell;
    thread->tallies_made++;
    return *chain = thread->last_made = cell;
}

uint32_t tree_find(uint32_t parent, RegionKind kind, const char *name)
{
    return find_or_make(parent, kind, name, false) ?: find_or_make(parent, kind, OTHER_NAME, true);
}
