#include "symbols/decompress.h"

#include <libdeflate.h>
#include <lzma.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <zstd.h>

enum {
    COMPRESSION_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older <elf.h> lacks */
    HUGE_PAGE_BYTES = 2 << 20,
    MAX_XZ_BYTES = 256 << 20,
    XZ_STEP_BYTES = 64 << 10,
};

static bool inflate_exactly(Cursor packed, void *to, size_t size)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool is_whole =
        inflater && libdeflate_zlib_decompress(inflater, packed.rest.bytes, packed.rest.size, to,
                                               size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return is_whole;
}

/* Huge pages spare the thousands of faults that filling a large buffer would take. */
static void *try_allocate(size_t size)
{
    if (size < HUGE_PAGE_BYTES)
        return g_try_malloc(size);
    void *data = NULL;
    if (posix_memalign(&data, HUGE_PAGE_BYTES, size) != 0)
        return NULL;
    madvise(data, size, MADV_HUGEPAGE);
    return data;
}

static GBytes *unpack(Cursor packed, uint64_t method, uint64_t size)
{
    /* The size is the file's own claim, so asking for that much may fail. */
    g_autofree void *data = packed.failed || size > UINT32_MAX ? NULL : try_allocate(size);
    if (!data)
        return NULL;
    bool is_whole = method == COMPRESSION_ZSTD
                        ? ZSTD_decompress(data, size, packed.rest.bytes, packed.rest.size) == size
                        : method == ELFCOMPRESS_ZLIB && inflate_exactly(packed, data, size);
    return is_whole ? g_bytes_new_take(g_steal_pointer(&data), size) : NULL;
}

GBytes *decompress_section(const ElfImage *image, const ElfSection *section)
{
    Cursor cursor = cursor_from(section->data, 0);
    if (section->header.sh_flags & SHF_COMPRESSED) {
        size_t word = elf_image_is_64_bit(image) ? 8 : 4;
        uint32_t method = (uint32_t)cursor_unsigned(&cursor, word);
        uint64_t size = cursor_unsigned(&cursor, word);
        cursor_take(&cursor, word);
        return unpack(cursor, method, size);
    }
    if (g_str_has_prefix(section->name, ".zdebug")) {
        cursor_take(&cursor, strlen("ZLIB"));
        uint64_t big_endian_size = cursor_unsigned(&cursor, 8);
        return unpack(cursor, ELFCOMPRESS_ZLIB, GUINT64_SWAP_LE_BE(big_endian_size));
    }
    return section->is_cut_short ? NULL : g_bytes_new_static(cursor.rest.bytes, cursor.rest.size);
}

GBytes *decompress_xz(Span data)
{
    lzma_stream stream = {.next_in = data.bytes, .avail_in = data.size};
    g_autoptr(GByteArray) output = g_byte_array_new();
    lzma_ret result = lzma_stream_decoder(&stream, MAX_XZ_BYTES, 0);
    while (result == LZMA_OK && stream.total_out < MAX_XZ_BYTES) {
        g_byte_array_set_size(output, stream.total_out + XZ_STEP_BYTES);
        stream.next_out = output->data + stream.total_out;
        stream.avail_out = XZ_STEP_BYTES;
        result = lzma_code(&stream, LZMA_FINISH);
    }
    g_byte_array_set_size(output, stream.total_out);
    lzma_end(&stream);
    return result == LZMA_STREAM_END ? g_byte_array_free_to_bytes(g_steal_pointer(&output)) : NULL;
}
