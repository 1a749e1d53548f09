/* Where Dwell's stubs and trampolines are in one process. The files on disk do not show them. */
#pragma once

#include "unwind/own_detours.h"

typedef struct Detours Detours;

/* A copy of `parent`, as after fork; empty if that is NULL. */
Detours *detours_new(const Detours *parent);
void detours_free(Detours *detours);

/* They replace any that were there. Their plan must outlive `detours`, and its copies. */
void detours_add_stubs(Detours *detours, const WireStubs *stubs);

void detours_add_probe(Detours *detours, const WireTimingLayout *layout);
void detours_add_return(Detours *detours, const WireTimingReturn *record);

bool detours_find(const Detours *detours, const UnwindModule *module, uint64_t address,
                  Detour *out);
