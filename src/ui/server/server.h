/* Serves one page over HTTP to whoever knows its secret address. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Server Server;

/* Listens on the numeric `address` and on `port`, or on a free one if that is 0. It answers from a
 * thread of its own, which takes the caller's signal mask. */
Server *server_start(const char *address, uint16_t port, GBytes *page, GError **error);
void server_stop(Server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Server, server_stop)

uint16_t server_port(const Server *server);
bool server_is_on_loopback(const Server *server);

/* The caller frees these. The first has the secret. The second leads there once only, and so is fit
 * for a command line, which other users can read. */
char *server_url(const Server *server);
char *server_single_use_url(const Server *server);
