/* Every name that means something on this machine, whether or not it can be counted. */
#pragma once

#include "pmu/pmus.h"

#define PIPELINE_EVENTS_NAME "topdown"

typedef struct {
    char *name;
    const char *source; /* "software", "hardware", "cache", "libpfm4", or a PMU's name */
    char *description;  /* or NULL */
} CatalogueEntry;

GArray *catalogue_list(const Pmus *pmus);

/* "a, b or c": the names that `typed` may have been meant for. NULL if there are none. */
char *catalogue_near_names(const Pmus *pmus, const char *typed);
