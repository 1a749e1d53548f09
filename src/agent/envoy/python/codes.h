/* Which trampoline each code object has. Python has room for that in the object itself, but once
 * that is used, it calls the clean-up of every other user of that room, with nothing to clean. */
#pragma once

#include "agent/envoy/python/trampolines.h"

/* For a new interpreter. Returns whether it will tell when an address gets another code object. */
bool codes_begin(void);

/* NULL if it has none yet. */
Trampoline *code_trampoline(const PythonObject *code);

/* Returns false if there is no memory. */
bool code_set_trampoline(const PythonObject *code, Trampoline *trampoline);
