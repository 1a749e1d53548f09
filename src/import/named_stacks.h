/* Gathers stacks whose frames come with their names, and writes them once all have proved sound. */
#pragma once

#include "import/import.h"

#define STACKS_NO_MODULE "[no module]"

typedef struct NamedStacks NamedStacks;

NamedStacks *named_stacks_new(void);
void named_stacks_free(NamedStacks *stacks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NamedStacks, named_stacks_free)

/* These give ids. The strings that they are handed must last until named_stacks_write. */
uint32_t named_stacks_module(NamedStacks *stacks, StoreModule module); /* one for a name and path */
uint32_t named_stacks_location(NamedStacks *stacks, uint32_t module_id, uint64_t address,
                               const StoreFrame *frames, size_t count); /* outermost first */
uint32_t named_stacks_call(NamedStacks *stacks, uint32_t parent_id, uint32_t location_id);

/* The location of one of Dwell's stand-ins, such as [truncated]; 0 for any other name. */
uint32_t named_stacks_stand_in(NamedStacks *stacks, const char *name);

/* NULL, or the limit that was passed, as in "over 100,000 frames in a stack". */
const char *named_stacks_excess(const NamedStacks *stacks);

void named_stacks_write(const NamedStacks *stacks, StoreWriter *writer);

/* Finishes the run, and copies in the hot source files. The weights must have been written. */
void named_stacks_finish(const NamedStacks *stacks, StoreRun run, StoreWriter *writer);

/* Sets an error that names the input, and returns false. */
G_GNUC_PRINTF(3, 4)
bool stacks_refuse(const ImportOptions *options, GError **error, const char *format, ...);
