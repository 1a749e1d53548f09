#include "analysis/thread_spans.h"

GArray *thread_spans_read(G_GNUC_UNUSED const Result *result, G_GNUC_UNUSED int64_t from_ns,
                          G_GNUC_UNUSED int64_t to_ns, G_GNUC_UNUSED GError **error)
{
    return g_array_new(false, false, sizeof(ThreadSpan));
}

const char *thread_spans_caveat(G_GNUC_UNUSED const Result *result)
{
    return "Thread states are not recorded yet.";
}
