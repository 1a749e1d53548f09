/* Finds the module at an address, from inside a signal handler.
 *
 * A module that was loaded after start-up is recognised anew in each sample, by its name and build
 * id. So dlopen and dlclose need no hook, and a library loaded where another was is told apart. */
#pragma once

#include <link.h>

#include "agent/agent.h"
#include "unwind/unwind.h"

typedef ElfW(Ehdr) ElfEhdr;
typedef ElfW(Phdr) ElfPhdr;

/* An UnwindFindModule whose context is a buffer of PATH_MAX bytes. Tells the recorder of a new
 * module. */
bool modules_find(void *context, uint64_t address, UnwindModule *out);

/* For data as well as code; 0 outside every module. */
CodeLocation modules_locate(char *path_buffer, uint64_t address);

/* A file as the loader has mapped it. */
typedef struct {
    uint32_t id; /* 0 if the recorder could not be told of it */
    const ElfPhdr *segments;
    size_t segment_count;
} MappedModule;

/* Unlike the others, this also knows a library that dlopen has yet to relocate. */
bool modules_describe_map(char *path_buffer, const struct link_map *map, MappedModule *out);

/* Call it before a file's code is patched, one thread at a time. Walks read instructions where a
 * table is missing, and from now on they read a copy. */
void modules_keep_code(const MappedModule *module, uint64_t bias);

bool modules_is_go(const void *code);

/* At start-up: lets the recorder open the files now, before anyone can delete them. */
void modules_announce_loaded(char *path_buffer);
