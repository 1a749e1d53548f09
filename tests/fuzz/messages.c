/* Each part is a message between the nodes and the front end of an MPI job. */
#include "cluster/front/board_intake.h"
#include "fuzz.h"

static void take_as_node(GBytes *message)
{
    protocol_free(protocol_unpack(&link__answer__descriptor, message));
    Span bytes = fuzz_span(message, 0);
    g_autofree char *text = g_base64_encode(bytes.bytes, bytes.size);
    protocol_free(protocol_read_invitation(text, NULL));
}

bool fuzz_cluster(Span input)
{
    g_autoptr(Board) board = board_new();
    for (Cursor parts = {input}; parts.rest.size > 0;) {
        g_autoptr(GBytes) message = fuzz_copy_part(&parts);
        protocol_free(board_take(board, message, false));
        take_as_node(message);
    }
    return board->worlds->len > 0 && board->malformed_messages == 0;
}
