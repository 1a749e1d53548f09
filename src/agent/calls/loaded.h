/* The files that are loaded into the process, as counting knows them. Async-signal-safe. */
#pragma once

#include "unwind/module.h"
#include "wire/plan.h"

/* Whether `address` is in a stub, and if so what it stands for. */
bool loaded_stub_origin(uint64_t address, StubOrigin *out);

/* Outside every file, this is the address itself. It calls no library. */
CodeLocation loaded_locate(uint64_t address);
