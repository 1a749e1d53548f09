/* Stands in for a function within one library only, so that no other program pays for a hook. */
#pragma once

#include <stdbool.h>

/* From now on, where the program or library that holds `code` calls `name`, which it imports, it
 * calls `replacement`. Returns whether that could be done. For a runtime's start, before it has
 * threads. */
bool envoy_divert(const void *code, const char *name, void *replacement);
