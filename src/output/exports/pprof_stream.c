#include "output/exports/pprof_stream.h"

#include "output/gzip.h"
#include "output/text.h"

/* Each is a gzip member. Some readers stop after the first, so most profiles must fit in one. */
#define MEMBER_BYTES (32 << 20)
#define COMPRESSION_LEVEL 3

struct PprofStream {
    FILE *out;
    GByteArray *pending;
    GHashTable *texts; /* raw text -> index */
};

PprofStream *pprof_stream_new(FILE *out)
{
    PprofStream *stream = g_new(PprofStream, 1);
    *stream = (PprofStream){out, g_byte_array_new(),
                            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    pprof_stream_text(stream, "");
    return stream;
}

static void write_member(PprofStream *stream)
{
    g_autoptr(GBytes) member = gzip_compress(stream->pending, COMPRESSION_LEVEL);
    fwrite(g_bytes_get_data(member, NULL), 1, g_bytes_get_size(member), stream->out);
    g_byte_array_set_size(stream->pending, 0);
}

void pprof_stream_finish(PprofStream *stream)
{
    write_member(stream);
    g_byte_array_unref(stream->pending);
    g_hash_table_unref(stream->texts);
    g_free(stream);
}

void pprof_stream_add(PprofStream *stream, const Pprof__Profile *part)
{
    if (stream->pending->len >= MEMBER_BYTES)
        write_member(stream);
    unsigned length = stream->pending->len;
    g_byte_array_set_size(stream->pending, length + pprof__profile__get_packed_size(part));
    pprof__profile__pack(part, stream->pending->data + length);
}

int64_t pprof_stream_text(PprofStream *stream, const char *raw)
{
    void *known = NULL;
    if (!raw || g_hash_table_lookup_extended(stream->texts, raw, NULL, &known))
        return GPOINTER_TO_UINT(known);
    unsigned index = g_hash_table_size(stream->texts);
    g_hash_table_insert(stream->texts, g_strdup(raw), GUINT_TO_POINTER(index));
    g_autofree char *text = text_escape(raw);
    pprof_stream_add(stream, PPROF_PART(.n_texts = 1, .texts = &text));
    return index;
}
