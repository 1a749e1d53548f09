/* pprof's profiles. CPU time becomes the result's own, and any other sample type an event. */
#pragma once

#include "import/import.h"
#include "unwind/cursor.h"

bool pprof_import(Span content, const ImportOptions *options, StoreWriter *writer, GError **error);
