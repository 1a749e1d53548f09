/* What a perf.data says of itself: its events, its machine and its binaries. A file has this in its
 * header and in features at its end; a pipe has it in its first records. */
#pragma once

#include <glib.h>

#include "import/perf/format.h"

enum {
    PERF_MOST_EVENTS = 1000,
};

#define PERF_DIRECTORY_REFUSAL                                                                     \
    "perf's directory format (DIR_FORMAT) is not supported.\nRecord without --threads and "        \
    "--kcore."

typedef struct {
    struct perf_event_attr attr;
    guint index;
    const char *name; /* as perf spelled it, or NULL */
} FileEvent;

/* What the file does not tell is NULL or 0. */
typedef struct {
    GPtrArray *events; /* FileEvent */
    GHashTable *events_by_id;
    GHashTable *build_ids; /* by path */
    GStringChunk *text;
    const char *host;
    const char *release;
    const char *arch;
    const char *processor;
    GPtrArray *command; /* perf's own words */
    uint32_t cpus;
    uint64_t wall_ns; /* one moment, by the time of day and by the records' clock */
    uint64_t clock_ns;
    bool is_system_wide;
    const char *aux_trace;   /* the name of one that the file holds */
    const char *unsupported; /* why nothing can be made of the file, with the way out */
} PerfHeader;

void perf_header_init(PerfHeader *header);
void perf_header_deinit(PerfHeader *header);

/* These return false if the bytes are damaged. What Dwell has no use for is passed over. */
bool perf_header_add_event(PerfHeader *header, Span attr, Span ids);
bool perf_header_take_feature(PerfHeader *header, uint64_t feature, Span bytes);
bool perf_header_take_record(PerfHeader *header, const FileRecord *record);

bool perf_header_wants_feature(uint64_t feature);

/* NULL if no event has that id. */
FileEvent *perf_header_event(const PerfHeader *header, uint64_t id);

/* Whether two build ids are one. perf pads a short one with zeros, and cuts a long one. */
bool perf_build_ids_match(const char *recorded, const char *found);
