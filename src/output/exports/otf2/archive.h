/* An archive that libotf2 is writing. The library's calls go unchecked: it reports each failure to
 * a callback, and refuses a writer that it could not make. */
#pragma once

#include <glib.h>
#include <otf2/otf2.h>

#include "output/exports/otf2/bundle.h"

typedef struct {
    OTF2_Archive *handle;
    OTF2_GlobalDefWriter *definitions;
    GHashTable *strings;
    OTF2_ErrorCode failure; /* the first */
} Archive;

/* In the bundle's draft. `largest_group` is the most members that one will have. */
Archive *archive_open(const Bundle *bundle, unsigned largest_group);

/* Frees it, and fails if any call on it has. */
bool archive_close(Archive *archive, const Bundle *bundle, GError **error);

/* Defines a string if it is new. It is escaped, and cut if it is very long. */
OTF2_StringRef archive_string(Archive *archive, const char *raw);
OTF2_StringRef archive_format(Archive *archive, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Sets a text of the anchor file, likewise. */
void archive_describe(Archive *archive, const char *raw);
