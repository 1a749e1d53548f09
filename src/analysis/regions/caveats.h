/* What to say about regions, and about --region. Each appends to `warnings`. */
#pragma once

#include "analysis/selection.h"

/* Whether the program told of any; if not, says how it can. */
bool regions_require(const Result *result, GPtrArray *warnings);

/* For figures from the totals: the filters that they do not follow. */
void regions_warn_of_totals(const Selection *selection, GPtrArray *warnings);
/* Likewise, for single instances. */
void regions_warn_of_stacks(const Selection *selection, GPtrArray *warnings);

/* For samples and waits that --region has chosen. */
void regions_warn_of_filter(const Selection *selection, GPtrArray *warnings);

/* For people who put a region around a parallel loop. */
void regions_note_other_threads(const Selection *selection, GPtrArray *notes);

/* If there is a --region, that it does not apply to `what`: "the heap", say. */
void regions_warn_unapplied(const Selection *selection, const char *what, GPtrArray *warnings);
