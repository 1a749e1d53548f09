#include "cluster/match/match.h"

bool match_align_clocks(MergePart *parts, size_t count, GError **error)
{
    (void)error;
    int64_t first_ns = INT64_MAX;
    for (size_t i = 0; i < count; i++)
        first_ns = MIN(first_ns, parts[i].node.realtime_ns - parts[i].node.start_ns);
    for (size_t i = 0; i < count; i++) {
        StoreNode *node = &parts[i].node;
        parts[i].clock = (PartClock){node->realtime_ns - node->start_ns - first_ns, 0};
        node->clock_source = i == 0 ? STORE_CLOCK_OWN : STORE_CLOCK_CALENDAR;
        node->clock_error_ns = i == 0 ? 0 : STORE_UNKNOWN;
    }
    return true;
}
