/* The machine code of the functions that a filter names, or else of the hottest, with its weights
 * and its source. It is the model of the `annotate` view's table. */
#pragma once

#include "analysis/code/profile.h"
#include "analysis/source.h"
#include "analysis/tally.h"

/* One routine that has such a function's code: its own, a clone, or a host that it is inlined in.
 */
typedef struct {
    uint32_t routine_id;
    const RoutineTime *time;
    bool *is_subject;     /* by instruction: whether it is theirs, or blamed for their samples */
    uint32_t function_id; /* the one that has most of it */
    int64_t self, total;  /* of those instructions */
} AnnotatedPart;

/* A sampled event, to show beside the measure. */
typedef struct {
    Selection *selection;
    CodeProfile *profile;
} AnnotatedEvent;

typedef struct {
    /* Without the filter of functions, which would cut off the samples that skid out of one. */
    Selection *selection;
    CodeProfile *profile;
    int64_t whole;      /* what shares are of */
    GArray *parts;      /* of AnnotatedPart, with the most total time first */
    GArray *lines;      /* of LineTally: those of the functions that were made at run time */
    GArray *events;     /* of AnnotatedEvent */
    GPtrArray *sources; /* of SourceFile, by file; NULL for those that are not shown */
} Annotation;

/* Appends what is missing or doubtful to `warnings`. NULL if the result is damaged. */
Annotation *annotation_new(const Selection *selection, GPtrArray *warnings, GError **error);
void annotation_free(Annotation *annotation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Annotation, annotation_free)

/* The line as it is in its file, or NULL. */
const char *annotation_source(const Annotation *annotation, ResultFrame place);

/* The events that an instruction is blamed for. */
int64_t annotation_events(const Annotation *annotation, unsigned event, const AnnotatedPart *part,
                          uint32_t instruction);
