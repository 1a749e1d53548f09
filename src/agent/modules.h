/* Finds the module at an address, from inside a signal handler.
 *
 * A module that was loaded after start-up is recognised anew in each sample, by its name and build
 * id. So dlopen and dlclose need no hook, and a library loaded where another was is told apart. */
#pragma once

#include "agent/agent.h"
#include "unwind/unwind.h"

/* An UnwindFindModule whose context is a buffer of PATH_MAX bytes. Tells the recorder of a new
 * module. */
bool modules_find(void *context, uint64_t address, UnwindModule *out);

/* For data as well as code; 0 outside every module. */
CodeLocation modules_locate(char *path_buffer, uint64_t address);

bool modules_is_go(const void *code);

/* At start-up: AddressSanitizer stops a program in which another library is listed before its own.
 */
void modules_stand_behind_sanitizer(void);

/* At start-up: lets the recorder open the files now, before anyone can delete them. */
void modules_announce_loaded(char *path_buffer);
