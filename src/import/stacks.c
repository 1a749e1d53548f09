#include "import/stacks.h"

#include <libdeflate.h>

#include "import/folded.h"
#include "import/named_stacks.h"
#include "import/pprof.h"

/* Real profiles shrink to a hundredth at best, and files made to exhaust memory to a thousandth. */
#define MOST_GZIP_RATIO 300
#define ALWAYS_UNPACKED_BYTES (64 << 20)
#define TELLING_BYTES 256

#define STARTS_WITH(span, literal)                                                                 \
    ((span).size >= sizeof(literal) - 1 && memcmp((span).bytes, literal, sizeof(literal) - 1) == 0)

static Span span_of(GBytes *bytes)
{
    return (Span){g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)};
}

/* Only the pages of the room that get written take memory. */
static GBytes *gunzip(Span packed, const ImportOptions *options, GError **error)
{
    size_t room = CLAMP(packed.size * MOST_GZIP_RATIO, ALWAYS_UNPACKED_BYTES, STACKS_MOST_BYTES);
    g_autofree uint8_t *plain = g_try_malloc(room);
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!plain || !decompressor) {
        libdeflate_free_decompressor(decompressor);
        stacks_refuse(options, error,
                      "Dwell cannot reserve %zu MiB to unpack it in.\n"
                      "Unpack it first, or raise `ulimit -v`.",
                      room >> 20);
        return NULL;
    }
    enum libdeflate_result outcome = LIBDEFLATE_SUCCESS;
    size_t size = 0;
    for (size_t done = 0, taken = 0, made = 0; done < packed.size && !outcome; done += taken) {
        outcome =
            libdeflate_gzip_decompress_ex(decompressor, packed.bytes + done, packed.size - done,
                                          plain + size, room - size, &taken, &made);
        size += made;
    }
    libdeflate_free_decompressor(decompressor);
    if (outcome == LIBDEFLATE_SUCCESS)
        return g_bytes_new_take(g_steal_pointer(&plain), size);
    if (outcome == LIBDEFLATE_INSUFFICIENT_SPACE)
        stacks_refuse(options, error,
                      "it unpacks to over %zu MiB, the limit for a file of its size.\n"
                      "If you trust it, unpack it first: up to 1 GiB is read.",
                      room >> 20);
    else
        stacks_refuse(options, error, "its gzip data is damaged or cut short.\nFetch it again.");
    return NULL;
}

/* A pprof profile has an empty string, and so a zero byte; and it begins with small numbers. */
static bool is_binary(Span content)
{
    if (folded_is_utf16(content) || !memchr(content.bytes, 0, content.size))
        return false;
    for (size_t i = 0; i < MIN(content.size, TELLING_BYTES); i++)
        if (content.bytes[i] < ' ' && !g_ascii_isspace(content.bytes[i]))
            return true;
    return false;
}

static const char *find_obstacle(Span content)
{
    if (content.size == 0)
        return "it is empty.";
    if (STARTS_WITH(content, "SQLite format 3"))
        return "it is a database, as Dwell's own results are.\nOpen those with `dwell report`.";
    if (STARTS_WITH(content, "PERFILE") || STARTS_WITH(content, "\x28\xb5\x2f\xfd") ||
        STARTS_WITH(content, "\3757zXZ") || STARTS_WITH(content, "BZh9") ||
        STARTS_WITH(content, "PK\3\4"))
        return "it is packed in a way that Dwell does not read.\nUnpack it first.";
    if (STARTS_WITH(content, "{\"") || STARTS_WITH(content, "{\n") || STARTS_WITH(content, "<?xml"))
        return "it is JSON or XML.\nDwell imports perf.data, pprof profiles and folded stacks.";
    if (STARTS_WITH(content, "heap profile:") || STARTS_WITH(content, "goroutine profile:") ||
        STARTS_WITH(content, "\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0"))
        return "it is in one of pprof's older formats.\n"
               "Convert it with `go tool pprof -proto PROGRAM FILE`.";
    return NULL;
}

bool stacks_import(GBytes *content, const ImportOptions *options, StoreWriter *writer,
                   GError **error)
{
    g_autoptr(GBytes) plain = STARTS_WITH(span_of(content), "\x1f\x8b")
                                  ? gunzip(span_of(content), options, error)
                                  : g_bytes_ref(content);
    if (!plain)
        return false;
    Span span = span_of(plain);
    const char *obstacle = find_obstacle(span);
    if (obstacle)
        return stacks_refuse(options, error, "%s", obstacle);
    bool is_pprof = options->format ? g_str_equal(options->format, "pprof") : is_binary(span);
    if (is_pprof ? options->unit : options->sample_type) {
        g_set_error(error, IMPORT_ERROR, IMPORT_ERROR_WRONG_CALL, "%s %s.", options->name,
                    is_pprof ? "is a pprof profile, which has its own units: leave out --unit"
                             : "has folded stacks, with one weight each: leave out --sample-type");
        return false;
    }
    return (is_pprof ? pprof_import : folded_import)(span, options, writer, error);
}
