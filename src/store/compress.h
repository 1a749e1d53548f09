/* The blobs of a result: each is one zstd frame that states its size and has a checksum. */
#pragma once

#include <glib.h>

/* Compresses `parts` as one text. Each part gets entropy tables of its own. */
GBytes *store_compress(GByteArray *const *parts, size_t count);

/* NULL if the blob is damaged, or would expand beyond `limit` bytes. */
GBytes *store_decompress(const void *blob, size_t size, size_t limit);
