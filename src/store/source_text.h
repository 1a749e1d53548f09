/* Source files on disk. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define SOURCE_TEXT_MAX_BYTES (16 << 20)

/* The bytes at `path`, as a string that the caller frees. NULL unless that is absolute, and a
 * regular file of sane size that holds text. */
char *source_text_read(const char *path);

/* Whether the source was changed after its code was built, as far as file times tell. The module's
 * file may be gone or rebuilt, but the code is older than the recording, begun at `started_s`. */
bool source_text_is_newer(const char *path, const char *module_path, int64_t started_s);
