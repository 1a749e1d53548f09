/* What held the program up, in plain words with the evidence. docs/threading.md has the rules. */
#pragma once

#include "analysis/waits/critical_path.h"

typedef struct {
    const char *kind;
    char *text;
    /* A rough measure of the elapsed time at stake, by which they are ranked; STORE_UNKNOWN where
     * memory is at stake. */
    int64_t cost_ns;
    const char *view;        /* the one that tells more; NULL if that takes another recording */
    uint32_t function_id;    /* what that view is to be about, or 0 */
    const char *record_with; /* the options for that other recording: "-a threading"; or NULL */
} Finding;

typedef struct {
    GArray *list; /* of Finding, most important first */
    GArray *path; /* of PathFunction; NULL if it was not recorded, or would take long to find */
} Findings;

/* They are about the whole run: a filtered selection has none. NULL if the result is damaged. */
Findings *findings_new(const Selection *selection, GError **error);
void findings_free(Findings *findings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Findings, findings_free)
