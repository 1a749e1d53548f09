/* The program and the libraries that a process has loaded. */
#pragma once

#include "record/modules.h"

typedef struct {
    const Module *module; /* which has an image */
    uint64_t bias;
} Loaded;

/* Of Loaded, with the program first. Empty if the program cannot be read. */
GArray *loaded_list(Modules *modules, pid_t pid);

static inline const Loaded *loaded_at(const GArray *loaded, guint index)
{
    return &g_array_index(loaded, Loaded, index);
}

/* Where the dynamic loader tells debuggers of libraries. Each address is 0 if there is none. */
typedef struct {
    uint64_t hook;  /* a function that it calls before and after each change */
    uint64_t state; /* an int, which is 0 after one */
} LoaderHook;

LoaderHook loaded_hook(const GArray *loaded);

bool loaded_is_stripped(const Loaded *loaded);

/* Whether the program is like a shell, env or taskset: without symbols, and able to run others. */
bool loaded_is_launcher(const GArray *loaded);
