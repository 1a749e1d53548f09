/* In a build without ZeroMQ there is never a hub. */
#include "cluster/front/hub.h"

#include "record/error.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

Hub *hub_new(Board *board, const char *folder, const char *place, GError **error)
{
    g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                "this Dwell was built without MPI support.\n"
                "Install ZeroMQ's and an MPI's development packages, and build it again.");
    return NULL;
}

void hub_free(Hub *hub)
{
}

const char *hub_invitation(const Hub *hub)
{
    return NULL;
}

// NOLINTEND(misc-unused-parameters)
