#include "store/compress.h"

#include <zstd.h>

static void free_context(void *context)
{
    ZSTD_freeCCtx(context);
}

/* A new one costs as much in page faults as a block does to compress, so each thread keeps its own.
 */
static ZSTD_CCtx *thread_context(void)
{
    static GPrivate contexts = G_PRIVATE_INIT(free_context);
    if (!g_private_get(&contexts))
        g_private_set(&contexts, ZSTD_createCCtx());
    return g_private_get(&contexts);
}

GBytes *store_compress(GByteArray *const *parts, size_t count)
{
    size_t size = 0;
    ZSTD_outBuffer out = {0};
    for (size_t i = 0; i < count; i++) {
        size += parts[i]->len;
        out.size += ZSTD_compressBound(parts[i]->len);
    }
    out.dst = g_malloc(out.size);

    ZSTD_CCtx *context = thread_context();
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setPledgedSrcSize(context, size);
    for (size_t i = 0; i < count; i++) {
        ZSTD_inBuffer in = {.src = parts[i]->data, .size = parts[i]->len};
        size_t unwritten =
            ZSTD_compressStream2(context, &out, &in, i + 1 < count ? ZSTD_e_flush : ZSTD_e_end);
        if (unwritten != 0) /* The room suffices, so this is a lack of memory. */
            g_error("cannot compress: %s", ZSTD_getErrorName(unwritten));
    }
    return g_bytes_new_take(out.dst, out.pos);
}

GBytes *store_decompress(const void *blob, size_t size, size_t limit)
{
    /* The answers for "unknown" and "error" are beyond any limit. */
    unsigned long long expanded = ZSTD_getFrameContentSize(blob, size);
    if (expanded > limit)
        return NULL;
    g_autofree void *bytes = g_malloc(expanded);
    if (ZSTD_decompress(bytes, expanded, blob, size) != expanded)
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&bytes), expanded);
}
