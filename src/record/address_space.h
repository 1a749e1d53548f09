/* Which module's code lies where in one process, now. */
#pragma once

#include "record/code_pages.h"
#include "record/detours.h"
#include "record/modules.h"

typedef struct AddressSpace AddressSpace;

/* A copy of `parent`, as after fork; empty if that is NULL. */
AddressSpace *address_space_new(const AddressSpace *parent);
void address_space_free(AddressSpace *space);

bool address_space_is_empty(const AddressSpace *space);

/* Whether the process runs a 32-bit program. */
bool address_space_is_32_bit(const AddressSpace *space);

/* Code of `size` bytes, from `offset` in the file, takes the place of whatever was there. */
void address_space_map(AddressSpace *space, Modules *modules, const MappedFile *file, uint64_t size,
                       uint64_t offset);

/* The same for a file that is already a module. */
void address_space_map_module(AddressSpace *space, const Module *module, uint64_t address,
                              uint64_t size, uint64_t offset);

/* The same for data, of which only the file's name is kept. NULL where there is no file. */
void address_space_map_data(AddressSpace *space, const MappedFile *file, uint64_t size);
const char *address_space_data_file(const AddressSpace *space, uint64_t address);

/* Adds what /proc lists, for a process whose mmap calls were not all seen. */
void address_space_read(AddressSpace *space, Modules *modules, pid_t pid);

/* The nearest module whose code lies below `address`: the only one whose data it can be. */
const Module *address_space_module_below(const AddressSpace *space, uint64_t address,
                                         uint64_t *bias);

/* Dwell's own additions to the code. A child inherits them. */
Detours *address_space_detours(AddressSpace *space);

/* The bytes of its generated code. Walks have none until these are told of a thread. */
CodePages *address_space_pages(const AddressSpace *space);
bool address_space_is_generated(const AddressSpace *space, uint64_t address);

/* An UnwindFindDetour whose context is an AddressSpace. */
bool address_space_find_detour(void *space, const UnwindModule *module, uint64_t address,
                               Detour *out);

/* An UnwindFindModule whose context is an AddressSpace. */
bool address_space_find(void *space, uint64_t address, UnwindModule *out);
