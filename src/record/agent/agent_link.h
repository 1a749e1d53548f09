/* The recorder's end of the memory that it shares with its agents. */
#pragma once

#include <glib.h>

#include "wire/channel.h"
#include "wire/environment.h"

typedef struct {
    WireChannel channel;
    WireTicket ticket;
    int agent_fd; /* -1, unless the ticket's path goes through it */
    uint64_t positions[WIRE_RING_LIMIT];
    struct {
        uint64_t writer;
        uint64_t position;
        int64_t since_ns;
    } held[WIRE_RING_LIMIT]; /* as last seen */
    uint32_t own_namespace;
    uint64_t horizon;
    bool was_damaged;
    GArray *ready;
    uint64_t *copy;
} AgentLink;

/* `record` is a private copy of `size` bytes, at least a header's, followed by a zero byte.
 * Nothing else about it is checked, and the program could have written any of it. */
typedef void WireRecordHandler(void *context, WireHeader *record, size_t size);

/* Fills in the library to preload, and the loader. Returns -1, or a descriptor to be kept open
 * since the ticket's path goes through it. */
int agent_ticket_name_library(WireTicket *ticket, const char *path, bool with_wrappers);

/* `duties` are WireAnalysis bits. */
AgentLink *agent_link_new(uint32_t duties, int64_t period_ns, GError **error);

/* Also tells the agents to stop. */
void agent_link_free(AgentLink *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AgentLink, agent_link_free)

/* Whether any process still has an agent of this recording. */
bool agent_link_is_in_use(const AgentLink *link);

/* Finds what has been sent, and returns the time that the last of it claims; 0 if there is none. */
int64_t agent_link_collect(AgentLink *link);

/* Hands that over, in the order of sending. Returns how many records there were. */
size_t agent_link_deliver(AgentLink *link, WireRecordHandler *handle, void *context);
