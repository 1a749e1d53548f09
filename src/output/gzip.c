#include "output/gzip.h"

#include <libdeflate.h>

GBytes *gzip_compress(const GByteArray *plain, int level)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(level);
    if (!compressor)
        g_error("out of memory");
    size_t room = libdeflate_gzip_compress_bound(compressor, plain->len);
    void *packed = g_malloc(room);
    size_t size = libdeflate_gzip_compress(compressor, plain->data, plain->len, packed, room);
    libdeflate_free_compressor(compressor);
    return g_bytes_new_take(packed, size);
}
