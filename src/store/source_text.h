/* Source files on their way into a result. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define SOURCE_TEXT_MAX_BYTES (16 << 20)

/* The compressed text at `path`; NULL unless that is absolute and a regular file of sane size. */
GBytes *source_text_pack(const char *path);

/* Whether the source was changed after the module was built, as far as the file times tell. */
bool source_text_is_newer(const char *path, const char *module_path);
