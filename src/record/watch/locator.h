/* Finds a variable, as the user named it, among the modules of a process. */
#pragma once

#include "record/watch/loaded.h"

typedef struct Locator Locator;

Locator *locator_new(const char *text);
void locator_free(Locator *locator);

typedef struct {
    const Module *module;
    uint64_t address; /* in the process */
    uint64_t size;
} Whereabouts;

typedef enum {
    LOCATED,
    LOCATOR_ABSENT,
    LOCATOR_ELSEWHERE, /* absent, but said to be in a module that is not among these */
    LOCATOR_UNFIT,
} Located;

/* Unless it is located, `error` says why, with the way out. */
Located locator_find(Locator *locator, const GArray *loaded, Whereabouts *out, GError **error);
