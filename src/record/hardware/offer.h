/* Which events this machine lets this user count, found by trying them. */
#pragma once

#include "pmu/catalogue.h"
#include "record/kernel/perf_event.h"

/* Why the named events cannot be counted, or NULL if any of them can. */
char *offer_problem(const Pmus *pmus, const PerfAccess *access, const char *name);

typedef struct {
    Pmus *pmus;
    GArray *entries; /* CatalogueEntry */
    GPtrArray *gaps; /* sentences, on whole kinds of events that are missing */
} Offer;

Offer *offer_find(void);
void offer_free(Offer *offer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Offer, offer_free)
