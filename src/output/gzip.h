#pragma once

#include <glib.h>

/* One gzip member. Levels run from 0, which only stores, to 12. */
GBytes *gzip_compress(const GByteArray *plain, int level);
