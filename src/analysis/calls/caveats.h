/* What to know before trusting counts of calls. Each appends strings that the array then owns. */
#pragma once

#include "analysis/calls/graph.h"
#include "analysis/view.h"

/* Modules that could not be patched, and filters that the counts cannot follow. */
void calls_warn(const Selection *selection, GPtrArray *warnings);

/* For a view: the graph of machine code, with its warnings and notes put in `table`. NULL, with a
 * warning that says how to record them, for a result that has no counts. */
CallGraph *calls_graph_for_view(const Query *query, Table *table);

/* For a view with a column of counts: the graph of the source, with its warnings put in `table`.
 * NULL, with no warning, if there are no counts. */
CallGraph *calls_graph_for_column(const Selection *selection, Table *table);
