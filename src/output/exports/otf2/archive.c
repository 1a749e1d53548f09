#include "output/exports/otf2/archive.h"

#include "output/text.h"

/* No record may exceed a chunk, and each location costs one of each kind. */
#define LONGEST_STRING 16384
#define BYTES_PER_MEMBER 10

static OTF2_ErrorCode note_failure(void *context, G_GNUC_UNUSED const char *file,
                                   G_GNUC_UNUSED uint64_t line, G_GNUC_UNUSED const char *function,
                                   OTF2_ErrorCode code, G_GNUC_UNUSED const char *format,
                                   G_GNUC_UNUSED va_list arguments)
{
    Archive *archive = context;
    if (archive->failure == OTF2_SUCCESS && code > OTF2_SUCCESS)
        archive->failure = code;
    return code;
}

static OTF2_FlushType always_flush(G_GNUC_UNUSED void *context, G_GNUC_UNUSED OTF2_FileType type,
                                   G_GNUC_UNUSED OTF2_LocationRef location,
                                   G_GNUC_UNUSED void *writer, G_GNUC_UNUSED bool is_final)
{
    return OTF2_FLUSH;
}

Archive *archive_open(const Bundle *bundle, unsigned largest_group)
{
    static const OTF2_FlushCallbacks flushing = {always_flush, NULL};
    Archive *archive = g_new0(Archive, 1);
    archive->strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    OTF2_Error_RegisterCallback(note_failure, archive);
    uint64_t chunk = OTF2_CHUNK_SIZE_MIN + (uint64_t)largest_group * BYTES_PER_MEMBER;
    archive->handle = OTF2_Archive_Open(bundle->draft->path, bundle->name, OTF2_FILEMODE_WRITE,
                                        OTF2_CHUNK_SIZE_MIN, MIN(chunk, OTF2_CHUNK_SIZE_MAX),
                                        OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_Archive_SetFlushCallbacks(archive->handle, &flushing, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive->handle);
    OTF2_Archive_SetCreator(archive->handle, "dwell " DWELL_VERSION);
    OTF2_Archive_OpenEvtFiles(archive->handle);
    OTF2_Archive_OpenDefFiles(archive->handle);
    archive->definitions = OTF2_Archive_GetGlobalDefWriter(archive->handle);
    return archive;
}

bool archive_close(Archive *archive, const Bundle *bundle, GError **error)
{
    OTF2_Archive_CloseEvtFiles(archive->handle);
    OTF2_Archive_CloseDefFiles(archive->handle);
    OTF2_Archive_Close(archive->handle);
    OTF2_Error_RegisterCallback(NULL, NULL);
    OTF2_ErrorCode failure = archive->failure;
    g_hash_table_unref(archive->strings);
    g_free(archive);
    return failure == OTF2_SUCCESS ||
           bundle_fail(bundle, OTF2_Error_GetDescription(failure), error);
}

static char *make_text(const char *raw)
{
    g_autofree char *start = g_strndup(raw, strnlen(raw, LONGEST_STRING));
    return text_escape(start);
}

OTF2_StringRef archive_string(Archive *archive, const char *raw)
{
    void *known = NULL;
    if (g_hash_table_lookup_extended(archive->strings, raw, NULL, &known))
        return GPOINTER_TO_UINT(known);
    OTF2_StringRef id = g_hash_table_size(archive->strings);
    g_hash_table_insert(archive->strings, g_strdup(raw), GUINT_TO_POINTER(id));
    g_autofree char *text = make_text(raw);
    OTF2_GlobalDefWriter_WriteString(archive->definitions, id, text);
    return id;
}

OTF2_StringRef archive_format(Archive *archive, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return archive_string(archive, raw);
}

void archive_describe(Archive *archive, const char *raw)
{
    g_autofree char *text = make_text(raw);
    OTF2_Archive_SetDescription(archive->handle, text);
}
