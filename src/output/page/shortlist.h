/* Keeps a table within a bound, by leaving out the rows that weigh least. */
#pragma once

#include "output/page/page.h"

#define SHORTLIST_COLUMNS 11

typedef struct {
    bool is_wanted; /* by the filters that the page opens with; these go before all others */
    int64_t weight;
    int64_t values[SHORTLIST_COLUMNS];
} Candidate;

typedef struct Shortlist Shortlist;

Shortlist *shortlist_new(unsigned most_rows);
void shortlist_free(Shortlist *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shortlist, shortlist_free)

void shortlist_offer(Shortlist *list, const Candidate *candidate);

/* Makes the table, in the order of its first column, and gives its Candidates. The value
 * "NAMELeftOut" has the number of unwanted rows that did not fit, and of wanted ones. */
const GArray *shortlist_put(Shortlist *list, Page *page, const char *name, const char *columns);

/* After shortlist_put: whether any row was left out, and whether one that was offered is in. */
bool shortlist_is_full(const Shortlist *list);
bool shortlist_admits(const Shortlist *list, const Candidate *candidate);
