/* Tells the recorder of files and calls. What the rings have no room for is added up by file, and
 * sent later without its stack. Async-signal-safe. */
#pragma once

#include "wire/io.h"

/* `name` is terminated, after `length` bytes. */
void report_file(FileKey key, const char *name, size_t length);

void report_call(FileKey key, IoFigures figures);

/* For when there may be no later call: waits a while for room, if anything is held up. */
void report_flush(void);
