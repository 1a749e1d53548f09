/* For formats that hold several measures at once: CPU time and the sampled events go together. */
#pragma once

#include "analysis/selection.h"

typedef struct {
    GPtrArray *selections; /* the one that was asked for, and then the others, with its filters */
} Companions;

/* Appends what to know about the others to `caveats`, as labels_of_caveats has them. An event
 * without any sample is left out, as it would pass for a zero. NULL if the result is damaged. */
Companions *companions_new(const Selection *selection, GPtrArray *caveats, GError **error);
void companions_free(Companions *companions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Companions, companions_free)

static inline const Selection *companion_at(const Companions *companions, unsigned index)
{
    return companions->selections->pdata[index];
}
