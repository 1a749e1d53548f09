/* Folded stacks: on each line, frames joined by semicolons, root first, and then a weight. */
#pragma once

#include "import/import.h"
#include "unwind/cursor.h"

bool folded_is_utf16(Span content);

bool folded_import(Span content, const ImportOptions *options, StoreWriter *writer, GError **error);
