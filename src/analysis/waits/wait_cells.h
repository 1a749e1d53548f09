/* What the views of waits and I/O have in common. */
#pragma once

#include "analysis/view.h"
#include "analysis/waits/wait_groups.h"

/* Three cells: the frame's function, file and line. All are unknown for frame 0. */
#define FRAME_CELLS(result, frame)                                                                 \
    {.text = (result)->functions[(result)->frames[frame].function_id].name},                       \
        {.text = (result)->files[(result)->frames[frame].file_id].path},                           \
        line_cell((result)->frames[frame].line)

static inline Cell longest_cell(const ResultWaitTotal *total)
{
    return (Cell){.integer = total->longest_ns > 0 ? total->longest_ns : STORE_UNKNOWN};
}

/* Blocked time that no hook saw comes with no count. */
static inline Cell waits_cell(const ResultWaitTotal *total)
{
    return (Cell){.integer = g_str_equal(total->reason, "other") && !total->count ? STORE_UNKNOWN
                                                                                  : total->count};
}

/* A brief text has no place for it, and whole stacks are costly. */
static inline Cell stack_cell(const Query *query, Table *table, uint32_t stack_id)
{
    if (query->brief)
        return (Cell){.text = NULL};
    return (Cell){.text = table_keep(table, stack_describe(query->selection->result, stack_id))};
}

/* The function from which the program's own frame in this stack was called; unknown if none. */
Cell called_from_cell(const Result *result, uint32_t stack_id);

/* For a brief query, removes the idle groups and notes what they held. */
void wait_groups_fold_idle(GArray *groups, const Query *query, Table *table);
