/* Where the extension for GDB is. */
#pragma once

#include <glib.h>

/* The file that GDB is to `source`: in the build folder of the running program, or else in
 * ../share/dwell, as when installed. */
char *extension_find(GError **error);
