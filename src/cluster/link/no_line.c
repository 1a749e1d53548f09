/* In a build without ZeroMQ there is never a line. */
#include "cluster/link/line.h"

#include "record/error.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

Line *line_new(const Link__Invitation *invitation, GError **error)
{
    g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                "this node's Dwell was built without ZeroMQ, so it cannot reach the front end.");
    return NULL;
}

void line_free(Line *line)
{
}

void line_interrupt(Line *line)
{
}

bool line_connect(Line *line, int64_t patience_ns)
{
    return false;
}

Link__Answer *line_ask(Line *line, GBytes *request, uint64_t sequence)
{
    return NULL;
}

// NOLINTEND(misc-unused-parameters)
