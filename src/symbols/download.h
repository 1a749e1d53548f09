/* Debug files from the debuginfod servers that DEBUGINFOD_URLS names. */
#pragma once

#include <glib.h>
#include <stdbool.h>

bool download_is_configured(void);

/* The path of the file in the user's cache, or NULL. That no server has it is no problem. */
char *download_debug_file(const char *build_id, GString *problem);
