#include "import/perf/stream.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "files/guarded.h"
#include "import/import.h"

enum {
    PIPE_HEADER_SIZE = 16,
    LONGEST_RECORD = UINT16_MAX,
    LONGEST_SECTION = 256 << 20,
};

typedef struct {
    uint64_t offset, size;
} Section;

/* After the magic number and its own size. */
typedef struct {
    uint64_t event_size;
    Section events, data, unused;
    uint64_t features[FEATURE_LIMIT / 64];
} FileHeader;

struct PerfStream {
    FILE *input;
    FILE *copy; /* of a file that came through a pipe; or NULL */
    const char *name;
    bool is_live;
    uint64_t file_size;
    uint64_t offset; /* of the next record */
    uint64_t end;    /* of the records; UINT64_MAX where only the end of the input tells */
    PerfEnding ending;
    uint8_t record[LONGEST_RECORD];

    /* All compressed records make one zstd stream, and a record may begin in one and end in the
     * next. */
    ZSTD_DStream *zstd;
    ZSTD_inBuffer packed;
    uint64_t packed_offset;
    bool zstd_has_more;
    Cursor unread; /* of `plain` */
    uint8_t plain[4 * LONGEST_RECORD];
};

bool perf_stream_fail_damaged(const PerfStream *stream, uint64_t offset, const char *what,
                              GError **error)
{
    g_set_error(error, IMPORT_ERROR, IMPORT_ERROR_FAILED,
                "%s is damaged at offset %" PRIu64 ": %s.\nCopy it again from where it was made, "
                "or record a new one.",
                stream->name, offset, what);
    return false;
}

static bool fail_in_system(const PerfStream *stream, const char *action, GError **error)
{
    g_set_error(error, IMPORT_ERROR, IMPORT_ERROR_FAILED, "cannot %s %s: %s.", action, stream->name,
                g_strerror(errno));
    return false;
}

/* A file's build ids are at its end, and are needed from its start. */
static bool copy_aside(PerfStream *stream, GError **error)
{
    g_autofree char *path = g_build_filename(guarded_tmp_dir(), "dwell-import-XXXXXX", NULL);
    int fd = g_mkstemp(path);
    if (fd < 0)
        return fail_in_system(stream, "keep in TMPDIR a copy of", error);
    unlink(path);
    stream->copy = fdopen(fd, "w+");
    bool good = stream->copy && fseeko(stream->copy, PIPE_HEADER_SIZE, SEEK_SET) == 0;
    for (size_t size = 0;
         good && (size = fread(stream->plain, 1, sizeof stream->plain, stream->input)) > 0;)
        good = fwrite(stream->plain, size, 1, stream->copy) == 1;
    if (!good || ferror(stream->input) || fflush(stream->copy) != 0)
        return fail_in_system(stream, "keep in TMPDIR a copy of", error);
    stream->input = stream->copy;
    return true;
}

static bool is_in_file(const PerfStream *stream, Section section)
{
    return section.offset <= stream->file_size &&
           section.size <= stream->file_size - section.offset;
}

/* NULL unless the file has all of it. */
static void *read_section(const PerfStream *stream, Section section)
{
    if (!is_in_file(stream, section) || section.size > LONGEST_SECTION)
        return NULL;
    g_autofree void *bytes = g_malloc(section.size + 1);
    ssize_t size = pread(fileno(stream->input), bytes, section.size, (off_t)section.offset);
    return size == (ssize_t)section.size ? g_steal_pointer(&bytes) : NULL;
}

static bool read_events(const PerfStream *stream, const FileHeader *file, PerfHeader *header)
{
    g_autofree uint8_t *bytes = read_section(stream, file->events);
    if (!bytes || file->event_size < sizeof(Section))
        return false;
    uint64_t id_bytes = 0;
    for (Cursor list = {{bytes, file->events.size}}; list.rest.size > 0 && !header->unsupported;) {
        Span attr = cursor_split(&list, file->event_size - sizeof(Section)).rest;
        Section place;
        cursor_copy(&list, &place, sizeof place);
        g_autofree uint8_t *ids = read_section(stream, place);
        id_bytes += place.size;
        if (list.failed || !ids || id_bytes > stream->file_size ||
            !perf_header_add_event(header, attr, (Span){ids, place.size}))
            return false;
    }
    return true;
}

static bool read_features(PerfStream *stream, const FileHeader *file, PerfHeader *header,
                          GError **error)
{
    Section entry = {stream->end, sizeof(Section)};
    for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++) {
        if (!(file->features[feature / 64] >> feature % 64 & 1))
            continue;
        g_autofree Section *place = read_section(stream, entry);
        entry.offset += entry.size;
        if (!perf_header_wants_feature(feature))
            continue;
        g_autofree uint8_t *bytes = place ? read_section(stream, *place) : NULL;
        if (!bytes)
            stream->ending = PERF_FEATURES_CUT_SHORT;
        else if (!perf_header_take_feature(header, feature, (Span){bytes, place->size}))
            return perf_stream_fail_damaged(stream, place->offset, "a feature makes no sense",
                                            error);
    }
    return true;
}

static bool open_file(PerfStream *stream, PerfHeader *header, GError **error)
{
    if (ftello(stream->input) != PIPE_HEADER_SIZE && !copy_aside(stream, error))
        return false;
    struct stat status;
    if (fstat(fileno(stream->input), &status) != 0)
        return fail_in_system(stream, "read", error);
    stream->file_size = (uint64_t)status.st_size;
    g_autofree FileHeader *file = read_section(stream, (Section){PIPE_HEADER_SIZE, sizeof *file});
    if (!file || file->data.offset > stream->file_size)
        return perf_stream_fail_damaged(stream, stream->file_size, "it ends before its data",
                                        error);
    if (!read_events(stream, file, header))
        return perf_stream_fail_damaged(stream, file->events.offset,
                                        "its list of events makes no sense", error);
    stream->offset = file->data.offset;
    if (file->data.size == 0)
        stream->ending = PERF_UNFINISHED;
    else if (!is_in_file(stream, file->data))
        stream->ending = PERF_CUT_SHORT;
    else
        stream->end = file->data.offset + file->data.size;
    return (stream->ending != PERF_WHOLE || read_features(stream, file, header, error)) &&
           (fseeko(stream->input, (off_t)stream->offset, SEEK_SET) == 0 ||
            fail_in_system(stream, "read", error));
}

PerfStream *perf_stream_open(FILE *input, const char *name, PerfHeader *header, GError **error)
{
    g_autoptr(PerfStream) stream = g_new0(PerfStream, 1);
    stream->input = input;
    stream->name = name;
    stream->offset = PIPE_HEADER_SIZE;
    stream->end = UINT64_MAX;
    stream->zstd = ZSTD_createDStream();
    uint64_t header_size = 0;
    if (fread(&header_size, sizeof header_size, 1, input) != 1 ||
        (header_size != PIPE_HEADER_SIZE && header_size < PIPE_HEADER_SIZE + sizeof(FileHeader))) {
        perf_stream_fail_damaged(stream, 8, "its header is too short", error);
        return NULL;
    }
    stream->is_live = header_size == PIPE_HEADER_SIZE && ftello(input) < 0;
    return header_size == PIPE_HEADER_SIZE || open_file(stream, header, error)
               ? g_steal_pointer(&stream)
               : NULL;
}

void perf_stream_free(PerfStream *stream)
{
    g_clear_pointer(&stream->copy, fclose);
    ZSTD_freeDStream(stream->zstd);
    g_free(stream);
}

bool perf_stream_is_live(const PerfStream *stream)
{
    return stream->is_live;
}

PerfEnding perf_stream_ending(const PerfStream *stream)
{
    return stream->ending == PERF_WHOLE && stream->unread.rest.size > 0 ? PERF_CUT_SHORT
                                                                        : stream->ending;
}

static bool read_bytes(PerfStream *stream, void *to, size_t size, bool may_end, GError **error)
{
    size_t got = fread(to, 1, size, stream->input);
    stream->offset += got;
    if (ferror(stream->input))
        return fail_in_system(stream, "read", error);
    if (got < size && !(got == 0 && may_end) && stream->ending == PERF_WHOLE)
        stream->ending = PERF_CUT_SHORT;
    return got == size;
}

/* Two kinds of record are followed by data that their own size leaves out. */
static bool skip_payload(PerfStream *stream, const FileRecord *record, GError **error)
{
    Cursor body = {record->body};
    uint64_t left = record->type == RECORD_AUXTRACE       ? cursor_unsigned(&body, 8)
                    : record->type == RECORD_TRACING_DATA ? cursor_unsigned(&body, 4)
                                                          : 0;
    if (left > stream->end - stream->offset)
        return perf_stream_fail_damaged(stream, record->offset, "a trace runs past the data",
                                        error);
    char block[4096];
    for (; left > 0; left -= MIN(left, sizeof block))
        if (!read_bytes(stream, block, MIN(left, sizeof block), false, error))
            return false;
    return true;
}

static bool check_record(const PerfStream *stream, struct perf_event_header head, uint64_t offset,
                         GError **error)
{
    return (head.size >= sizeof head && head.type > 0 && head.type < RECORD_TYPE_LIMIT) ||
           perf_stream_fail_damaged(stream, offset, "a record has an impossible size or type",
                                    error);
}

static bool read_record(PerfStream *stream, FileRecord *record, GError **error)
{
    uint64_t offset = stream->offset;
    struct perf_event_header head;
    if (offset >= stream->end || !read_bytes(stream, &head, sizeof head, true, error))
        return false;
    /* A machine that crashes may leave zeros for what it had yet to write. */
    if (stream->ending == PERF_UNFINISHED && head.type == 0 && head.size == 0)
        return false;
    if (!check_record(stream, head, offset, error))
        return false;
    if (head.size > stream->end - offset)
        return perf_stream_fail_damaged(stream, offset, "a record runs past the data", error);
    *record = (FileRecord){head.type, head.misc, offset, {stream->record, head.size - sizeof head}};
    return read_bytes(stream, stream->record, record->body.size, false, error) &&
           skip_payload(stream, record, error);
}

static bool start_unpacking(PerfStream *stream, const FileRecord *record, GError **error)
{
    Cursor body = {record->body};
    if (record->type == RECORD_COMPRESSED2)
        body = cursor_split(&body, cursor_unsigned(&body, 8));
    stream->packed = (ZSTD_inBuffer){body.rest.bytes, body.rest.size, 0};
    stream->packed_offset = record->offset;
    return !body.failed || perf_stream_fail_damaged(stream, record->offset,
                                                    "a compressed record is too short", error);
}

static bool unpack(PerfStream *stream, GError **error)
{
    Span kept = stream->unread.rest;
    if (kept.size > 0)
        memmove(stream->plain, kept.bytes, kept.size);
    ZSTD_outBuffer out = {stream->plain, sizeof stream->plain, kept.size};
    size_t status = ZSTD_decompressStream(stream->zstd, &out, &stream->packed);
    stream->unread = (Cursor){{stream->plain, out.pos}};
    stream->zstd_has_more = out.pos == out.size;
    return !ZSTD_isError(status) ||
           perf_stream_fail_damaged(stream, stream->packed_offset,
                                    "a compressed record cannot be decompressed", error);
}

bool perf_stream_next(PerfStream *stream, FileRecord *record, GError **error)
{
    for (;;) {
        Cursor unread = stream->unread;
        struct perf_event_header head;
        cursor_copy(&unread, &head, sizeof head);
        if (!unread.failed && !check_record(stream, head, stream->packed_offset, error))
            return false;
        Span body = cursor_split(&unread, head.size - sizeof head).rest;
        if (!unread.failed) {
            stream->unread = unread;
            *record = (FileRecord){head.type, head.misc, stream->packed_offset, body};
            return true;
        }
        if (stream->packed.pos < stream->packed.size || stream->zstd_has_more) {
            if (!unpack(stream, error))
                return false;
            continue;
        }
        if (!read_record(stream, record, error))
            return false;
        if (record->type != RECORD_COMPRESSED && record->type != RECORD_COMPRESSED2)
            return true;
        if (!start_unpacking(stream, record, error))
            return false;
    }
}
