/* Which module's code lies where in one process, now. */
#pragma once

#include "record/modules.h"

typedef struct AddressSpace AddressSpace;

/* A copy of `parent`, as after fork; empty if that is NULL. */
AddressSpace *address_space_new(const AddressSpace *parent);
void address_space_free(AddressSpace *space);

/* Code of `size` bytes, from `offset` in the file, takes the place of whatever was there. */
void address_space_map(AddressSpace *space, Modules *modules, const MappedFile *file, uint64_t size,
                       uint64_t offset);

/* Adds what /proc lists, for a process whose mmap calls were not all seen. */
void address_space_read(AddressSpace *space, Modules *modules, pid_t pid);

/* An UnwindFindModule whose context is an AddressSpace. */
bool address_space_find(void *space, uint64_t address, UnwindModule *out);
