/* What /proc/cpuinfo says of the first processor. */
#pragma once

#include <glib.h>

/* Values by key, as in "model name"; none if the file cannot be read. */
GHashTable *cpuinfo_read(void);
