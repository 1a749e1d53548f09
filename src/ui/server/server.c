#include "ui/server/server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#define SECRET_BYTES 16
#define IDLE_SECONDS 60

struct Server {
    struct MHD_Daemon *daemon;
    ServerPlan plan;
    char *host; /* as in a URL */
    uint16_t port;
    bool on_loopback;
    char *token, *ticket;
    bool ticket_is_used;
    int open_answers; /* atomic */
};

char *server_make_token(void)
{
    uint8_t bytes[SECRET_BYTES];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        return NULL;
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < sizeof bytes; i++)
        g_string_append_printf(text, "%02x", bytes[i]);
    return g_string_free(text, false);
}

/* In a time that does not tell how much of the guess was right. */
static bool secret_is(const char *secret, const char *guess)
{
    if (!secret || !guess || strlen(guess) != strlen(secret))
        return false;
    unsigned difference = 0;
    for (size_t i = 0; guess[i]; i++)
        difference |= (unsigned char)(guess[i] ^ secret[i]);
    return difference == 0;
}

static bool is_loopback(const char *address)
{
    struct in_addr four;
    struct in6_addr six;
    if (inet_pton(AF_INET, address, &four) == 1)
        return ntohl(four.s_addr) >> 24 == IN_LOOPBACKNET;
    return inet_pton(AF_INET6, address, &six) == 1 && IN6_IS_ADDR_LOOPBACK(&six);
}

/* Another site can point a name of its own at this machine, so no unknown name will do. Any port
 * does, since a tunnel's may differ. */
static bool host_is_ours(const Server *server, const char *header)
{
    g_autofree char *uri = g_strconcat("//", header ?: "", NULL);
    g_autofree char *user = NULL;
    g_autofree char *host = NULL;
    g_autofree char *path = NULL;
    if (!g_uri_split(uri, G_URI_FLAGS_NONE, NULL, &user, &host, NULL, &path, NULL, NULL, NULL) ||
        user || !host || *path)
        return false;
    if (g_ascii_strcasecmp(host, "localhost") == 0 || is_loopback(host))
        return true;
    return !server->on_loopback &&
           (g_hostname_is_ip_address(host) || g_ascii_strcasecmp(host, g_get_host_name()) == 0);
}

/* Takes the body over. */
static enum MHD_Result send_bytes(struct MHD_Connection *connection, unsigned status, GBytes *body,
                                  const char *header, const char *value)
{
    static const char *const guards[][2] = {
        {"Cache-Control", "no-store"},
        {"Referrer-Policy", "no-referrer"},
        {"X-Content-Type-Options", "nosniff"},
        {"Content-Security-Policy", "frame-ancestors 'none'"},
    };
    struct MHD_Response *response = MHD_create_response_from_buffer_with_free_callback_cls(
        g_bytes_get_size(body), (void *)g_bytes_get_data(body, NULL),
        (MHD_ContentReaderFreeCallback)g_bytes_unref, body);
    MHD_add_response_header(response, header, value);
    for (size_t i = 0; i < G_N_ELEMENTS(guards); i++)
        MHD_add_response_header(response, guards[i][0], guards[i][1]);
    enum MHD_Result queued = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return queued;
}

G_GNUC_PRINTF(3, 4)
static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status,
                              const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *why = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return send_bytes(connection, status, g_bytes_new_take(why, strlen(why)),
                      MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; charset=utf-8");
}

static const char *argument(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
}

int32_t server_number(ServerRequest *request, const char *name, int32_t otherwise)
{
    gint64 number = otherwise;
    g_ascii_string_to_signed(argument(request, name) ?: "", 10, 0, INT32_MAX, &number, NULL);
    return (int32_t)number;
}

static const ServerRoute *find_route(const Server *server, const char *method, const char *path)
{
    if (g_str_equal(method, MHD_HTTP_METHOD_HEAD))
        method = MHD_HTTP_METHOD_GET;
    for (const ServerRoute *route = server->plan.routes; route->method; route++)
        if (g_str_equal(route->method, method) && g_str_equal(route->path, path))
            return route;
    return NULL;
}

static enum MHD_Result list_routes(const Server *server, struct MHD_Connection *connection)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (const ServerRoute *route = server->plan.routes; route->method; route++)
        g_string_append_printf(list, "%s%s %s", list->len ? ", " : "", route->method, route->path);
    return refuse(connection, MHD_HTTP_NOT_FOUND, "There is only %s.\n", list->str);
}

static bool bears_token(const Server *server, struct MHD_Connection *connection)
{
    static const char scheme[] = "Bearer ";
    const char *header =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_AUTHORIZATION);
    if (!header || g_ascii_strncasecmp(header, scheme, strlen(scheme)) != 0)
        return false;
    return secret_is(server->plan.bearer, header + strlen(scheme)) ||
           secret_is(server->token, header + strlen(scheme));
}

static enum MHD_Result serve(const Server *server, struct MHD_Connection *connection,
                             const ServerRoute *route)
{
    return send_bytes(connection, MHD_HTTP_OK, route->answer(server->plan.context, connection),
                      MHD_HTTP_HEADER_CONTENT_TYPE, route->content_type);
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, G_GNUC_UNUSED const char *version,
                              G_GNUC_UNUSED const char *upload, G_GNUC_UNUSED size_t *upload_size,
                              void **request)
{
    Server *server = *request = context;
    g_atomic_int_inc(&server->open_answers);
    const ServerRoute *route = find_route(server, method, path);
    /* A scraper may know this machine by any name, and no browser adds that header by itself. */
    if (route && route->admits_bearer && bears_token(server, connection))
        return serve(server, connection, route);
    if (!host_is_ours(
            server, MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_HOST)))
        return refuse(connection, MHD_HTTP_FORBIDDEN,
                      "Dwell does not answer to this host name. Use the address that `dwell %s` "
                      "printed, or localhost through a tunnel.\n",
                      server->plan.command);
    if (!server->ticket_is_used && secret_is(server->ticket, argument(connection, "ticket"))) {
        server->ticket_is_used = true;
        g_autofree char *location = g_strconcat("/?token=", server->token, NULL);
        return send_bytes(connection, MHD_HTTP_SEE_OTHER, g_bytes_new_static("", 0),
                          MHD_HTTP_HEADER_LOCATION, location);
    }
    if (secret_is(server->token, argument(connection, "token")))
        return route ? serve(server, connection, route) : list_routes(server, connection);
    if (route && route->admits_bearer)
        return refuse(connection, MHD_HTTP_FORBIDDEN,
                      "The token is missing or wrong. Send what the file of --token-file holds, as "
                      "`Authorization: Bearer TOKEN`.\n");
    return refuse(connection, MHD_HTTP_FORBIDDEN,
                  "The token is missing or wrong. Use the whole address that `dwell %s` "
                  "printed; it changes with each start.\n",
                  server->plan.command);
}

static void note_answered(G_GNUC_UNUSED void *context, G_GNUC_UNUSED struct MHD_Connection *from,
                          void **request, G_GNUC_UNUSED enum MHD_RequestTerminationCode how)
{
    if (*request)
        g_atomic_int_add(&((Server *)*request)->open_answers, -1);
}

void server_finish_answers(Server *server)
{
    for (int ms = 0; ms < 1000 && g_atomic_int_get(&server->open_answers) > 0; ms++)
        g_usleep(1000);
}

/* Made here rather than by the library, which would not say why it failed. */
static int open_listener(const struct addrinfo *place)
{
    int listener = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 ||
        (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
         bind(listener, place->ai_addr, place->ai_addrlen) == 0 &&
         listen(listener, SOMAXCONN) == 0))
        return listener;
    int cause = errno;
    close(listener);
    errno = cause;
    return -1;
}

static int listen_on(const ServerPlan *plan, GError **error)
{
    const char *address = plan->address;
    unsigned port = plan->port;
    g_autofree char *service = g_strdup_printf("%u", port);
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM}, *place;
    if (getaddrinfo(address, service, &hints, &place) != 0) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                    "cannot listen on '%s': it is no numeric address, as 127.0.0.1 or ::1 is.",
                    address);
        return -1;
    }
    int listener = open_listener(place);
    if (listener < 0) {
        const char *cause = g_strerror(errno);
        g_autofree char *way_out =
            g_strdup_printf("\nWithout %s, Dwell takes a free one.", plan->port_option);
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_IO, "cannot listen on %s, port %u: %s.%s",
                    address, port, cause, port ? way_out : "");
    }
    freeaddrinfo(place);
    return listener;
}

static char *host_in_url(const char *address)
{
    if (g_str_equal(address, "0.0.0.0") || g_str_equal(address, "::"))
        return g_strdup(g_get_host_name());
    return strchr(address, ':') ? g_strdup_printf("[%s]", address) : g_strdup(address);
}

Server *server_start(const ServerPlan *plan, GError **error)
{
    int listener = listen_on(plan, error);
    if (listener < 0)
        return NULL;
    g_autoptr(Server) server = g_new(Server, 1);
    *server = (Server){
        .plan = *plan,
        .host = host_in_url(plan->address),
        .on_loopback = is_loopback(plan->address),
        .token = server_make_token(),
        .ticket = server_make_token(),
    };
    if (server->token && server->ticket)
        server->daemon = MHD_start_daemon(
            MHD_USE_AUTO_INTERNAL_THREAD, 0, NULL, NULL, answer, server, MHD_OPTION_LISTEN_SOCKET,
            listener, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_NOTIFY_COMPLETED,
            note_answered, NULL, MHD_OPTION_END);
    if (!server->daemon) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_IO, "cannot start the server: %s.",
                    g_strerror(errno));
        close(listener);
        return NULL;
    }
    server->port = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_BIND_PORT)->port;
    return g_steal_pointer(&server);
}

void server_stop(Server *server)
{
    g_clear_pointer(&server->daemon, MHD_stop_daemon);
    g_free(server->token);
    g_free(server->ticket);
    g_free(server->host);
    g_free(server);
}

uint16_t server_port(const Server *server)
{
    return server->port;
}

bool server_is_on_loopback(const Server *server)
{
    return server->on_loopback;
}

char *server_url(const Server *server)
{
    return g_strdup_printf("http://%s:%u/?token=%s", server->host, server->port, server->token);
}

char *server_single_use_url(const Server *server)
{
    return g_strdup_printf("http://%s:%u/?ticket=%s", server->host, server->port, server->ticket);
}
