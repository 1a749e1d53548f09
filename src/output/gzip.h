#pragma once

#include <glib.h>

/* One gzip member. Levels run from 1, the quickest, to 12. */
GBytes *gzip_compress(const GByteArray *plain, int level);
