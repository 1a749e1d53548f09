#include "ui/monitor/site.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "files/guarded.h"
#include "files/shell.h"
#include "output/text.h"
#include "ui/monitor/metrics.h"
#include "ui/monitor/state.h"

#ifdef HAVE_VIEWER
extern const char live_page[];
#else
static const char live_page[] = "This Dwell was built without the viewer, which takes Node.js.\n";
#endif

#define SHORTEST_TOKEN 16
/* A page asks twice a second, or once if its tab is hidden. */
#define PAGE_IS_OPEN_US 1500000

struct Site {
    Board *board;
    int64_t patience_ns;
    char *command;
    char *bearer;
    Server *server;
    GMutex lock; /* for the rest */
    GCond was_told;
    const char *phase;
    int exit_status;
    const char *result_path;
    int64_t asked_us;
};

static GBytes *answer_page(G_GNUC_UNUSED void *site, G_GNUC_UNUSED ServerRequest *request)
{
    return g_bytes_new_static(live_page, strlen(live_page));
}

static json_t *describe_job(Site *site)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&site->lock);
    site->asked_us = g_get_monotonic_time();
    g_cond_signal(&site->was_told);
    g_autofree char *result = site->result_path ? text_shell_word(site->result_path) : NULL;
    return json_pack("{ss ss si ss?}", "command", site->command, "phase", site->phase,
                     "exit_status", site->exit_status, "result", result);
}

static GBytes *answer_state(void *context, ServerRequest *request)
{
    Site *site = context;
    StateWindows windows = {
        {server_number(request, "first", 0), server_number(request, "count", 0)},
        {server_number(request, "first_peer", 0), server_number(request, "count", 0)}};
    json_t *state = state_describe(site->board, site->patience_ns, windows);
    json_object_update_new(state, describe_job(site));
    char *text = json_dumps(state, JSON_COMPACT);
    json_decref(state);
    return g_bytes_new_with_free_func(text, strlen(text), free, text);
}

static GBytes *answer_pause(void *site, G_GNUC_UNUSED ServerRequest *request)
{
    board_ask_for_pause(((Site *)site)->board, true);
    return g_bytes_new_static("", 0);
}

static GBytes *answer_resume(void *site, G_GNUC_UNUSED ServerRequest *request)
{
    board_ask_for_pause(((Site *)site)->board, false);
    return g_bytes_new_static("", 0);
}

static GBytes *answer_metrics(void *site, G_GNUC_UNUSED ServerRequest *request)
{
    return metrics_write(((Site *)site)->board, ((Site *)site)->patience_ns);
}

static const char *fault_of_token(const char *token, mode_t mode)
{
    if (mode & (S_IROTH | S_IWOTH))
        return "every user may open it.\nTake that right away, with chmod o-rw";
    for (const char *at = token; *at; at++)
        if (!g_ascii_isgraph(*at))
            return "it must hold one word, in ASCII";
    if (strlen(token) < SHORTEST_TOKEN)
        return "a token needs 16 characters or more.\nRemove the file, and Dwell makes a new one";
    return NULL;
}

static char *read_token(const char *path, GError **error)
{
    g_autofree char *token = NULL;
    struct stat file;
    bool exists = stat(path, &file) == 0;
    g_autoptr(PinnedFolder) folder = !exists && errno == ENOENT ? pinned_folder_of(path) : NULL;
    if (folder && (token = server_make_token())) {
        g_autofree char *place = pinned_folder_path(folder, path);
        bool is_made =
            g_file_set_contents_full(place, token, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, error);
        return is_made ? g_steal_pointer(&token) : NULL;
    }
    const char *fault = !exists ? guarded_strerror(errno) : NULL;
    if (exists && !S_ISREG(file.st_mode))
        fault = "it is no ordinary file";
    if (!fault && !g_file_get_contents(path, &token, NULL, error))
        return NULL;
    fault = fault ?: fault_of_token(g_strstrip(token), file.st_mode);
    if (!fault)
        return g_steal_pointer(&token);
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "cannot take the token from %s: %s.", path,
                fault);
    return NULL;
}

Site *site_start(const SitePlan *plan, Board *board, GError **error)
{
    static const ServerRoute routes[] = {
        {"GET", "/", SERVER_HTML, answer_page},
        {"GET", "/state", "application/json", answer_state},
        {"POST", "/pause", "text/plain", answer_pause},
        {"POST", "/resume", "text/plain", answer_resume},
        {"GET", "/metrics", METRICS_TYPE, answer_metrics, .admits_bearer = true},
        {0},
    };
    Site *site = g_new(Site, 1);
    *site = (Site){board, plan->patience_ns, shell_line(plan->command, text_shell_word),
                   .phase = "running"};
    g_mutex_init(&site->lock);
    g_cond_init(&site->was_told);
    if (!plan->token_path || (site->bearer = read_token(plan->token_path, error)))
        site->server = server_start(&(ServerPlan){plan->address, plan->port, routes, site,
                                                  site->bearer, "monitor", "--http-port"},
                                    error);
    if (site->server)
        return site;
    site_stop(site, NULL);
    return NULL;
}

const Server *site_server(const Site *site)
{
    return site->server;
}

bool site_has_page(void)
{
    return *live_page == '<';
}

void site_end_job(Site *site, int exit_status)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&site->lock);
    site->phase = "merging";
    site->exit_status = exit_status;
}

void site_stop(Site *site, const char *result_path)
{
    g_mutex_lock(&site->lock);
    site->phase = "ended";
    site->result_path = result_path;
    int64_t asked_us = site->asked_us;
    while (asked_us && site->asked_us == asked_us &&
           g_cond_wait_until(&site->was_told, &site->lock, asked_us + PAGE_IS_OPEN_US))
        continue;
    bool is_answering = site->asked_us != asked_us;
    g_mutex_unlock(&site->lock);
    if (is_answering)
        server_finish_answers(site->server);
    g_clear_pointer(&site->server, server_stop);
    g_cond_clear(&site->was_told);
    g_mutex_clear(&site->lock);
    g_free(site->command);
    g_free(site->bearer);
    g_free(site);
}
