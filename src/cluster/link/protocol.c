#include "cluster/link/protocol.h"

#include "record/error.h"

GBytes *protocol_pack(const ProtobufCMessage *message)
{
    uint8_t *data = g_malloc(protobuf_c_message_get_packed_size(message));
    return g_bytes_new_take(data, protobuf_c_message_pack(message, data));
}

void *protocol_unpack(const ProtobufCMessageDescriptor *kind, GBytes *bytes)
{
    if (!bytes || g_bytes_get_size(bytes) > PROTOCOL_MESSAGE_BYTES)
        return NULL;
    return protobuf_c_message_unpack(kind, NULL, g_bytes_get_size(bytes),
                                     g_bytes_get_data(bytes, NULL));
}

void protocol_free(void *message)
{
    protobuf_c_message_free_unpacked(message, NULL);
}

char *protocol_write_invitation(const Link__Invitation *invitation)
{
    g_autoptr(GBytes) bytes = protocol_pack(&invitation->base);
    char *text = g_base64_encode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    return g_strdelimit(text, "=", '_');
}

Link__Invitation *protocol_read_invitation(const char *text, GError **error)
{
    g_autofree char *base64 = g_strdelimit(g_strdup(text), "_", '=');
    size_t size = 0;
    uint8_t *data = g_base64_decode(base64, &size);
    g_autoptr(GBytes) bytes = g_bytes_new_take(data, size);
    g_autoptr(Link__Invitation) invitation = protocol_unpack(&link__invitation__descriptor, bytes);
    if (invitation && invitation->version == PROTOCOL_VERSION &&
        invitation->front_key.len == PROTOCOL_KEY_BYTES &&
        invitation->node_key.len == PROTOCOL_KEY_BYTES &&
        invitation->node_secret.len == PROTOCOL_KEY_BYTES &&
        invitation->n_endpoints <= PROTOCOL_MOST_ENDPOINTS &&
        g_path_is_absolute(invitation->folder))
        return g_steal_pointer(&invitation);
    g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                "the front end's invitation is damaged, or from another release of Dwell.");
    return NULL;
}
