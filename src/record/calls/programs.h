/* The files that each program has loaded, and so what its probes stand for. A program is what one
 * exec started; its forks share it. */
#pragma once

#include "record/calls/planner.h"

typedef struct Programs Programs;

/* The arguments must outlive the result. */
Programs *programs_new(Profile *profile, const Planner *planner);
void programs_free(Programs *programs);

void programs_note_loaded(Programs *programs, uint32_t program, const Module *module,
                          WireRole role);
void programs_note_patched(Programs *programs, uint32_t program, const FilePlan *plan);

/* Lists the imported functions of which only some calls can be seen. */
void programs_settle(Programs *programs);

/* Sets the caller and callee of `row` from a tally's. Returns false for calls that are not to be
 * kept: the agent's own, and those that another probe has counted. */
bool programs_name_pair(Programs *programs, uint32_t program, CodeLocation caller, uint64_t probe,
                        StoreCall *row);
