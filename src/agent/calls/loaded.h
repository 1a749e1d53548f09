/* The files that are loaded into the process, each patched before any of its code has run. */
#pragma once

#include "unwind/module.h"
#include "wire/plan.h"

/* At start-up. `program_number` is what tallies_begin gave. */
void loaded_begin(uint32_t program_number);

/* The loader calls a function for debuggers' sake whenever its list changes. Its stub calls the
 * first of these, and that the second. So dlopen needs no wrapper, which would change its caller.
 */
void loaded_notice(void);
void loaded_refresh(void);

/* Whether `address` is in a stub, and if so what it stands for. Async-signal-safe. */
bool loaded_stub_origin(uint64_t address, StubOrigin *out);

/* Outside every file, this is the address itself. Async-signal-safe, and calls no library. */
CodeLocation loaded_locate(uint64_t address);
