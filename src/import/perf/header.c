#include "import/perf/header.h"

#include <sys/utsname.h>

#include "symbols/image.h"

#define STAT_REFUSAL                                                                               \
    "it is from `perf stat record` (STAT), and so has counts but no samples.\n"                    \
    "Record with: perf record -g COMMAND"

enum {
    COMPRESSION_ZSTD = 1,
    UPDATE_OF_NAME = 2,
};

void perf_header_init(PerfHeader *header)
{
    *header = (PerfHeader){
        .events = g_ptr_array_new_with_free_func(g_free),
        .events_by_id = g_hash_table_new(NULL, NULL),
        .build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .text = g_string_chunk_new(1024),
        .command = g_ptr_array_new(),
    };
}

void perf_header_deinit(PerfHeader *header)
{
    g_ptr_array_unref(header->events);
    g_hash_table_unref(header->events_by_id);
    g_hash_table_unref(header->build_ids);
    g_string_chunk_free(header->text);
    g_ptr_array_unref(header->command);
}

FileEvent *perf_header_event(const PerfHeader *header, uint64_t id)
{
    return g_hash_table_lookup(header->events_by_id, GSIZE_TO_POINTER(id));
}

bool perf_build_ids_match(const char *recorded, const char *found)
{
    size_t length = found ? strnlen(found, (size_t)2 * BUILD_ID_BYTES) : 0;
    return length > 0 && strncmp(recorded, found, length) == 0 &&
           recorded[length + strspn(recorded + length, "0")] == '\0';
}

bool perf_header_add_event(PerfHeader *header, Span attr, Span ids)
{
    if (attr.size < PERF_ATTR_SIZE_VER0)
        return false;
    if (header->events->len == PERF_MOST_EVENTS) {
        header->unsupported = "it has more than 1,000 events.\nRecord fewer.";
        return true;
    }
    FileEvent *event = g_new0(FileEvent, 1);
    memcpy(&event->attr, attr.bytes, MIN(attr.size, sizeof event->attr));
    event->index = header->events->len;
    g_ptr_array_add(header->events, event);
    for (Cursor list = {ids}; list.rest.size >= 8;)
        g_hash_table_insert(header->events_by_id, GSIZE_TO_POINTER(cursor_unsigned(&list, 8)),
                            event);
    return true;
}

static const char *keep(PerfHeader *header, const char *text)
{
    return text ? g_string_chunk_insert_const(header->text, text) : NULL;
}

/* Its room, and then the room itself. */
static const char *read_text(PerfHeader *header, Cursor *cursor)
{
    Cursor room = cursor_split(cursor, cursor_unsigned(cursor, 4));
    const char *text = cursor_string(&room);
    if (!text)
        cursor_fail(cursor);
    return keep(header, text);
}

static bool take_build_id(PerfHeader *header, uint16_t misc, Cursor body)
{
    cursor_take(&body, sizeof(int32_t)); /* the machine: the host, or a guest */
    const uint8_t *id = cursor_take(&body, BUILD_ID_BYTES + 4);
    const char *path = cursor_string(&body);
    if (body.failed)
        return false;
    size_t size =
        misc & MISC_BUILD_ID_SIZE ? MIN(id[BUILD_ID_BYTES], BUILD_ID_BYTES) : BUILD_ID_BYTES;
    if (size > 0 && (misc & PERF_RECORD_MISC_CPUMODE_MASK) < PERF_RECORD_MISC_GUEST_KERNEL)
        g_hash_table_insert(header->build_ids, g_strdup(path), build_id_to_hex(id, size));
    return true;
}

static void read_build_ids(PerfHeader *header, Cursor *cursor)
{
    while (cursor->rest.size > 0) {
        struct perf_event_header record;
        cursor_copy(cursor, &record, sizeof record);
        if (!take_build_id(header, record.misc, cursor_split(cursor, record.size - sizeof record)))
            cursor_fail(cursor);
    }
}

static void read_command(PerfHeader *header, Cursor *cursor)
{
    g_ptr_array_set_size(header->command, 0);
    for (uint64_t left = cursor_unsigned(cursor, 4); left > 0 && !cursor->failed; left--)
        g_ptr_array_add(header->command, (void *)read_text(header, cursor));
}

static void read_event_names(PerfHeader *header, Cursor *cursor)
{
    uint64_t count = cursor_unsigned(cursor, 4);
    uint64_t attr_size = cursor_unsigned(cursor, 4);
    for (uint64_t i = 0; i < count && !cursor->failed; i++) {
        cursor_take(cursor, attr_size);
        uint64_t id_count = cursor_unsigned(cursor, 4);
        const char *name = read_text(header, cursor);
        Cursor ids = cursor_split_items(cursor, id_count, 8);
        FileEvent *event = perf_header_event(header, cursor_unsigned(&ids, 8));
        if (!event && i < header->events->len)
            event = header->events->pdata[i];
        if (event)
            event->name = name;
    }
}

static void read_arch(PerfHeader *header, Cursor *cursor)
{
    struct utsname own;
    uname(&own);
    header->arch = read_text(header, cursor);
    if (!header->arch || g_str_equal(header->arch, own.machine))
        return;
    g_autofree char *cause = g_strdup_printf(
        "it was recorded on another processor architecture, %s, and this is %s.\nImport it on "
        "such a machine: the result then opens anywhere.",
        header->arch, own.machine);
    header->unsupported = keep(header, cause);
}

bool perf_header_wants_feature(uint64_t feature)
{
    static const uint64_t wanted =
        1 << FEATURE_BUILD_ID | 1 << FEATURE_HOST | 1 << FEATURE_OS_RELEASE | 1 << FEATURE_ARCH |
        1 << FEATURE_CPUS | 1 << FEATURE_PROCESSOR | 1 << FEATURE_COMMAND |
        1 << FEATURE_EVENT_NAMES | 1 << FEATURE_STAT | 1 << FEATURE_DIRECTORY |
        1 << FEATURE_COMPRESSION | 1 << FEATURE_CLOCK;
    return feature < 64 && (wanted >> feature & 1);
}

bool perf_header_take_feature(PerfHeader *header, uint64_t feature, Span bytes)
{
    Cursor cursor = {bytes};
    switch (feature) {
    case FEATURE_BUILD_ID:
        read_build_ids(header, &cursor);
        break;
    case FEATURE_HOST:
        header->host = read_text(header, &cursor);
        break;
    case FEATURE_OS_RELEASE:
        header->release = read_text(header, &cursor);
        break;
    case FEATURE_ARCH:
        read_arch(header, &cursor);
        break;
    case FEATURE_CPUS:
        cursor_take(&cursor, 4); /* those that could be online */
        header->cpus = (uint32_t)cursor_unsigned(&cursor, 4);
        break;
    case FEATURE_PROCESSOR:
        header->processor = bytes.size > 0 ? read_text(header, &cursor) : NULL;
        break;
    case FEATURE_COMMAND:
        read_command(header, &cursor);
        break;
    case FEATURE_EVENT_NAMES:
        read_event_names(header, &cursor);
        break;
    case FEATURE_STAT:
        header->unsupported = STAT_REFUSAL;
        break;
    case FEATURE_DIRECTORY:
        header->unsupported = PERF_DIRECTORY_REFUSAL;
        break;
    case FEATURE_COMPRESSION:
        if (cursor_unsigned(&cursor, 8) >> 32 > COMPRESSION_ZSTD)
            header->unsupported = "its compression (COMPRESSED) is not zstd.\nRecord without -z.";
        break;
    case FEATURE_CLOCK:
        cursor_take(&cursor, 8); /* a version, and which clock it is */
        header->wall_ns = cursor_unsigned(&cursor, 8);
        header->clock_ns = cursor_unsigned(&cursor, 8);
        break;
    default:
        break;
    }
    return !cursor.failed;
}

static const char *name_aux_trace(uint64_t kind)
{
    static const char *const names[] = {NULL, "Intel PT", "Intel BTS", "Arm CoreSight", "Arm SPE"};
    return kind > 0 && kind < G_N_ELEMENTS(names) ? names[kind] : "of an unknown kind";
}

static bool take_attr(PerfHeader *header, Cursor body)
{
    Cursor size = cursor_from(body.rest, offsetof(struct perf_event_attr, size));
    Span attr = cursor_split(&body, cursor_unsigned(&size, 4)).rest;
    return perf_header_add_event(header, attr, body.rest);
}

bool perf_header_take_record(PerfHeader *header, const FileRecord *record)
{
    Cursor body = {record->body};
    if (record->type == RECORD_ATTR)
        return take_attr(header, body);
    if (record->type == RECORD_BUILD_ID)
        return take_build_id(header, record->misc, body);

    uint64_t first = cursor_unsigned(&body, record->type == RECORD_AUXTRACE_INFO ? 4 : 8);
    if (record->type == RECORD_FEATURE)
        return !body.failed && perf_header_take_feature(header, first, body.rest);
    if (record->type == RECORD_AUXTRACE_INFO)
        header->aux_trace = name_aux_trace(first);
    if (record->type == RECORD_STAT_CONFIG)
        header->unsupported = STAT_REFUSAL;
    if (record->type == RECORD_THREAD_MAP)
        header->is_system_wide = first == 1 && cursor_signed(&body, 4) == -1;
    if (record->type == RECORD_EVENT_UPDATE && first == UPDATE_OF_NAME) {
        FileEvent *event = perf_header_event(header, cursor_unsigned(&body, 8));
        if (event)
            event->name = keep(header, cursor_string(&body));
    }
    return true;
}
