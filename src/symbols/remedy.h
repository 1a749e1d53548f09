/* What the user can do about a module that lacks names or lines. */
#pragma once

#include "symbols/symbols.h"

/* For the module at `path` under `root`, whose names come from `source`. NULL for code that is in
 * no file, such as the vDSO. */
char *remedy_for(const ElfImage *image, const char *path, const char *root, SymbolsSource source);
