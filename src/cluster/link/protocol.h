/* The messages of protocol.proto, their limits, and how they become bytes. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "protocol.pb-c.h"
#include "record/clock.h"

enum {
    PROTOCOL_VERSION = 1,
    PROTOCOL_KEY_BYTES = 32,
    PROTOCOL_MOST_ENDPOINTS = 16,
    PROTOCOL_REPORT_BYTES = 64 * 1024,
    /* Every node may have one under way at once, and all must be answered in time. */
    PROTOCOL_CHUNK_BYTES = 64 * 1024,
    PROTOCOL_MESSAGE_BYTES = PROTOCOL_CHUNK_BYTES + 1024,
    PROTOCOL_TEXT_BYTES = 256,
    PROTOCOL_PEERS_BYTES = 1024,
    PROTOCOL_MOST_OPEN_CALLS = 8,
    PROTOCOL_MOST_FRAMES = 48,
    PROTOCOL_MOST_WORLDS = 64,
    PROTOCOL_MOST_RANKS = 1 << 22,
};

#define PROTOCOL_REPORT_PERIOD_NS (500 * NS_PER_MS)

GBytes *protocol_pack(const ProtobufCMessage *message);

/* Returns NULL unless `bytes`, which may be NULL, are such a message and within the size limit. */
void *protocol_unpack(const ProtobufCMessageDescriptor *kind, GBytes *bytes);
void protocol_free(void *message);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Link__Invitation, protocol_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Link__Request, protocol_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Link__Answer, protocol_free)

/* As text that no shell or launcher will alter. */
char *protocol_write_invitation(const Link__Invitation *invitation);
Link__Invitation *protocol_read_invitation(const char *text, GError **error);
