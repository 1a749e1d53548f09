/* The compressed forms that debug data comes in. Each function returns NULL for damaged data. */
#pragma once

#include "symbols/sections.h"

/* A section's data: unpacked if it is SHF_COMPRESSED (zlib or zstd) or a .zdebug section, and
 * otherwise the image's own bytes. */
GBytes *decompress_section(const ElfImage *image, const ElfSection *section);

GBytes *decompress_xz(Span data);
