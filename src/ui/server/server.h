/* Serves a page, and what that asks for, over HTTP to whoever knows its secret address. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Server Server;

typedef struct MHD_Connection ServerRequest;

#define SERVER_HTML "text/html; charset=utf-8"

typedef struct {
    const char *method; /* NULL ends a list of routes */
    const char *path;
    const char *content_type;
    GBytes *(*answer)(void *context, ServerRequest *request);
    bool admits_bearer;
} ServerRoute;

typedef struct {
    const char *address; /* numeric */
    uint16_t port;       /* 0 for a free one */
    const ServerRoute *routes;
    void *context;
    const char *bearer;  /* NULL, or a second token, for the routes that admit it */
    const char *command; /* these two are for messages: "view" and "--port" */
    const char *port_option;
} ServerPlan;

/* It answers from a thread of its own, which takes the caller's signal mask. What the plan points
 * to must outlive it. */
Server *server_start(const ServerPlan *plan, GError **error);
void server_stop(Server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Server, server_stop)

/* Returns once the answers that have been begun are sent, or after a second. */
void server_finish_answers(Server *server);

/* A number from the query, or `otherwise` if there is none from 0 to INT32_MAX. */
int32_t server_number(ServerRequest *request, const char *name, int32_t otherwise);

/* 128 random bits as text, for the caller to free; NULL if the kernel gives none. */
char *server_make_token(void);

uint16_t server_port(const Server *server);
bool server_is_on_loopback(const Server *server);

/* The caller frees these. The first has the secret. The second leads there once only, and so is fit
 * for a command line, which other users can read. */
char *server_url(const Server *server);
char *server_single_use_url(const Server *server);
