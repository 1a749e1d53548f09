/* A byte for the kind of block, and then its content. That is compressed here, since no mutation
 * would get past the checksum. Rows that can be read must also survive being written. */
#include "fuzz.h"
#include "store/compress.h"
#include "store/events.h"
#include "store/listing.h"
#include "store/timeline.h"

enum {
    KIND_TIMELINE = EVENT_KINDS,
    KIND_LISTING,
    KINDS,
};

static GArray *decode(unsigned kind, GBytes *block)
{
    Span bytes = fuzz_span(block, 0);
    return kind == KIND_TIMELINE ? timeline_decode(bytes.bytes, bytes.size)
                                 : events_decode(kind, bytes.bytes, bytes.size);
}

static GBytes *encode(unsigned kind, GArray *rows)
{
    return kind == KIND_TIMELINE ? timeline_encode(rows).entries : events_encode(kind, rows);
}

static bool try_rows(unsigned kind, GBytes *block)
{
    g_autoptr(GArray) rows = decode(kind, block);
    if (!rows)
        return false;
    g_autoptr(GBytes) first = encode(kind, rows);
    g_autoptr(GArray) again = decode(kind, first);
    g_assert_true(again && again->len == rows->len);
    g_autoptr(GBytes) second = encode(kind, again);
    g_assert_true(g_bytes_equal(first, second));
    return true;
}

static CodeListing *unpack(GBytes *block, const StoreRoutine *routine)
{
    return listing_unpack(g_bytes_get_data(block, NULL), g_bytes_get_size(block), routine);
}

static bool try_listing(GBytes *block, const StoreRoutine *routine)
{
    g_autoptr(CodeListing) listing = unpack(block, routine);
    for (guint i = 0; listing && i < listing->instructions->len; i++)
        g_assert_cmpuint(g_array_index(listing->instructions, StoreInstruction, i).origin, <,
                         listing->origins->len);
    return listing != NULL;
}

bool fuzz_blocks(Span input)
{
    Cursor content = {input};
    unsigned kind = cursor_byte(&content) % KINDS;
    StoreRoutine routine = {.address = 0x1000,
                            .size = kind == KIND_LISTING ? cursor_byte(&content) : 0};
    g_autoptr(GByteArray) plain = g_byte_array_new();
    g_byte_array_append(plain, content.rest.bytes, content.rest.size);
    g_autoptr(GBytes) block = store_compress(&plain, 1);
    return kind == KIND_LISTING ? try_listing(block, &routine) : try_rows(kind, block);
}
