/* When each thread was within some regions: what --region keeps. */
#pragma once

#include "store/reader.h"

typedef struct RegionPresence RegionPresence;

/* Of the regions that are `matched`, by id. A frame holds every thread of its process.
 * NULL if the result is damaged. */
RegionPresence *region_presence_new(const Result *result, const bool *matched, GError **error);

/* Both take NULL. */
RegionPresence *region_presence_ref(RegionPresence *presence);
void region_presence_unref(RegionPresence *presence);

/* Only for the time of a sample, or the start of a wait. */
bool region_presence_holds(const RegionPresence *presence, uint32_t thread_id, int64_t time_ns);
