/* The names that generated code has had in a recording, and the locations that carry them. */
#pragma once

#include "record/profile.h"

typedef struct JitNames JitNames;

JitNames *jit_names_new(Profile *profile);
void jit_names_free(JitNames *names);

/* Equal names are one object, which outlives the code. */
const GeneratedName *jit_names_intern(JitNames *names, const JitCode *code, uint64_t offset,
                                      JitRuntimes runtimes, Root *root);

/* A location that is nobody else's. `name` is NULL until it has one. */
CodeLocation jit_names_new_location(JitNames *names, uint64_t address, const GeneratedName *name);
void jit_names_rename(JitNames *names, CodeLocation location, uint64_t address,
                      const GeneratedName *name);

/* The one location for all code of that name, or of none, whose name will never change. */
CodeLocation jit_names_shared_location(JitNames *names, const GeneratedName *name);

/* The samples that had `location` between these times, inclusive, are to have the name instead. */
void jit_names_correct(JitNames *names, CodeLocation location, int64_t from_ns, int64_t to_ns,
                       const GeneratedName *name);
