/* The tracks and events of Chrome's trace format. To a reader, every track is a thread. */
#pragma once

#include "output/json.h"
#include "store/reader.h"

typedef enum {
    TRACK_STATE,
    TRACK_WAITS,
    TRACK_STACKS,
    TRACK_CALLS,
    TRACK_MPI,
    TRACK_MPI_WAITS,
    TRACK_REGIONS,
    TRACK_KINDS,
} TrackKind;

/* Thread 0 stands for the whole program. It has these tracks. */
#define TRACK_NOTES TRACK_STATE
#define TRACK_PATH TRACK_WAITS

typedef struct {
    uint32_t thread_id;
    TrackKind kind;
} Track;

typedef struct Trace Trace;

/* Starts the list of events. */
Trace *trace_new(const Result *result, FILE *out);

/* Ends the list, and frees the trace. */
void trace_finish(Trace *trace);

/* An event's fields. It takes `arguments`, which may be NULL. */
json_t *trace_fields(const char *category, const char *raw_name, json_t *arguments);
/* Sets nothing for NULL. */
void trace_set_text(json_t *object, const char *key, const char *raw);

typedef struct {
    Track track;
    int64_t time_ns;
    json_t *fields;
} ArrowEnd;

/* These take their `fields`: an object with the event's "name", its "cat" and whatever else is not
 * a parameter. A track's slices must come in time order, and each must have a length. */
void trace_slice(Trace *trace, Track track, int64_t start_ns, int64_t end_ns, json_t *fields);
void trace_arrow(Trace *trace, ArrowEnd from, ArrowEnd to);
void trace_count(Trace *trace, int64_t time_ns, json_t *fields);

/* These take theirs too, and may come in any order. A slice that is `overlapping` need not nest,
 * and like a `value` it shows under the track's process. */
void trace_overlapping(Trace *trace, Track track, int64_t start_ns, int64_t end_ns, json_t *fields);
void trace_instant(Trace *trace, Track track, int64_t time_ns, json_t *fields);
void trace_value(Trace *trace, Track track, int64_t time_ns, double value, json_t *fields);

/* For slices that nest. Both ends get the same title, which the caller frees. */
char *trace_title(const char *category, const char *text);
void trace_begin(Trace *trace, Track track, int64_t time_ns, const char *title);
void trace_end(Trace *trace, Track track, int64_t time_ns, const char *title);

/* Writes slices that come by thread and then by start, outermost first. One that would outlast the
 * slice around it is cut short. Freeing the nest ends the last ones. */
typedef struct TraceNest TraceNest;
TraceNest *trace_nest_new(Trace *trace);
/* Takes `title`. */
void trace_nest_add(TraceNest *nest, Track track, int64_t start_ns, int64_t end_ns, char *title);
void trace_nest_free(TraceNest *nest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceNest, trace_nest_free)
