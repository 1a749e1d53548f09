/* What other tools are to call things. All of it is text as text_escape gives it. */
#pragma once

#include "analysis/selection.h"

/* By function id; NULL for one on no stack of the selection and in no counted call. Those tools
 * know a function by its name alone, so functions that share one get their signature, module or
 * place with it. */
GPtrArray *labels_of_functions(const Selection *selection);
/* Likewise, for the stacks of several selections from one result. */
GPtrArray *labels_of_functions_in(const GPtrArray *selections);

/* The caller frees these. "worker (tid 101)", with its rank, or its process if there are others. */
char *label_of_thread(const Result *result, uint32_t thread_id);
char *label_of_command(const Result *result);

/* The warnings, and what the filters left out, each on one line. NULL if the result is damaged. */
GPtrArray *labels_of_caveats(const Selection *selection, GError **error);
/* Likewise, for a format that also shows counts of calls. */
GPtrArray *labels_of_counted_caveats(const Selection *selection, GError **error);
