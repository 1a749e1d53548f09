/* The numbers that perf adds to the kernel's, as tools/perf/Documentation/perf.data-file-format.txt
 * gives them, and the kernel's own where they are newer than our headers may be. */
#pragma once

#include <linux/perf_event.h>

#include "unwind/cursor.h"

enum {
    RECORD_CALLCHAIN_DEFERRED = 22,
    RECORD_FIRST_OF_PERF = 64,
    RECORD_ATTR = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_AUXTRACE_INFO = 70,
    RECORD_AUXTRACE = 71,
    RECORD_THREAD_MAP = 73,
    RECORD_STAT_CONFIG = 75,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED2 = 83,
    RECORD_TYPE_LIMIT = 256, /* leaves room for those to come */
};

enum {
    FEATURE_BUILD_ID = 2,
    FEATURE_HOST = 3,
    FEATURE_OS_RELEASE = 4,
    FEATURE_ARCH = 6,
    FEATURE_CPUS = 7,
    FEATURE_PROCESSOR = 8,
    FEATURE_COMMAND = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_STAT = 19,
    FEATURE_DIRECTORY = 24,
    FEATURE_COMPRESSION = 27,
    FEATURE_CLOCK = 29,
    FEATURE_LIMIT = 256,
};

enum {
    READ_FORMAT_LOST = 1 << 4,
    BRANCH_COUNTERS = 1 << 19,
    MISC_BUILD_ID_SIZE = 1 << 15,
    MISC_FILTERED_BY_BPF = 1 << 15,
    BUILD_ID_BYTES = 20,
};

#define KERNEL_FILE "[kernel.kallsyms]"

typedef struct {
    uint32_t type;
    uint16_t misc;
    uint64_t offset; /* in the file: its own, or that of the compressed record in which it ends */
    Span body;       /* what follows its header */
} FileRecord;

/* Takes `count` items off the front. The count may be anything. */
static inline Cursor cursor_split_items(Cursor *cursor, uint64_t count, size_t item_size)
{
    return cursor_split(cursor, count > UINT32_MAX ? UINT64_MAX : count * item_size);
}
