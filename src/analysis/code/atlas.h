/* A result's routines: which one has each location, and each one's facts, worked out on demand. */
#pragma once

#include "analysis/code/routine.h"
#include "analysis/selection.h"

typedef struct CodeAtlas CodeAtlas;

/* Reads no listing. `result` must outlive it. */
CodeAtlas *code_atlas_new(const Result *result);
/* A reference to the one that a selection shares with all that are made from it. */
CodeAtlas *code_atlas_of(const Selection *selection);
void code_atlas_unref(CodeAtlas *atlas);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeAtlas, code_atlas_unref)

/* The id of the routine that has this location; 0 if its code was not stored. */
uint32_t code_atlas_find(const CodeAtlas *atlas, uint32_t location_id);
uint32_t code_atlas_find_address(const CodeAtlas *atlas, uint32_t module_id, uint64_t address);

/* It stays the atlas's. NULL if the result is damaged. */
const CodeRoutine *code_atlas_routine(CodeAtlas *atlas, uint32_t routine_id, GError **error);

/* The line of a location's innermost function to blame for a timer's sample that landed there. It
 * is the location's own if there is no code, or the instruction to blame is another function's. */
ResultFrame code_atlas_blame_line(CodeAtlas *atlas, uint32_t location_id);

/* Whether the samples of the selection's measure land after the instruction that caused them. */
bool code_measure_skids(const Selection *selection);
