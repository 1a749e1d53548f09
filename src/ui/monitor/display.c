#include "ui/monitor/display.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "analysis/units.h"
#include "output/text.h"
#include "ui/monitor/console.h"
#include "ui/monitor/site.h"
#include "ui/monitor/sketch.h"
#include "ui/server/viewing.h"

#define INTERVAL_MS 500
/* Before that, nodes do not send a call's stack. */
#define LEAST_PATIENCE_NS 1000000000
#define MOST_STORIES 8
#define INDENT 7 /* past "dwell: " */
#define LOG_WIDTH 120

struct Display {
    const DisplayOptions *options;
    SitePlan plan;
    Board *board;
    Console *console;
    Site *site;
    char *url;
    GThread *watcher;
    int stop_fd;
    bool was_told[STALL_VERDICTS];
};

/* Returns what is wrong, or NULL. */
static char *read_options(const DisplayOptions *options, SitePlan *plan)
{
    *plan = (SitePlan){options->address ?: "127.0.0.1", .token_path = options->token_path,
                       .patience_ns = STALL_USUAL_NS};
    guint64 port = 0;
    if (options->port &&
        !g_ascii_string_to_unsigned(options->port, 10, 0, G_MAXUINT16, &port, NULL))
        return g_strdup_printf("--http-port takes a number up to 65535, not '%s'.", options->port);
    plan->port = (uint16_t)port;
    if (options->patience && (!units_parse_time(options->patience, &plan->patience_ns) ||
                              plan->patience_ns < LEAST_PATIENCE_NS))
        return g_strdup_printf("--stall-after takes a second or more, as in 30s or 5m, not '%s'.",
                               options->patience);
    return NULL;
}

char *display_check_options(const DisplayOptions *options)
{
    return read_options(options, &(SitePlan){0});
}

void display_options_clear(DisplayOptions *options)
{
    g_free(options->address);
    g_free(options->port);
    g_free(options->token_path);
    g_free(options->patience);
}

Display *display_open(const DisplayOptions *options, char *const *command, GError **error)
{
    g_autoptr(GError) failure = NULL;
    bool wants_status = !options->hides_status && !options->is_quiet;
    Console *console = console_open(options->takes_screen, wants_status, &failure);
    if (failure) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    Display *display = g_new(Display, 1);
    *display = (Display){options, .console = console, .stop_fd = eventfd(0, EFD_CLOEXEC)};
    g_free(read_options(options, &display->plan));
    display->plan.command = command;
    return display;
}

void display_say(G_GNUC_UNUSED Display *display, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autoptr(GString) whole = g_string_new(NULL);
    for (char **line = lines; *line; line++) {
        g_autofree char *safe = text_escape(*line);
        g_string_append_printf(whole, "%-*s%s\n", INDENT, line == lines ? "dwell:" : "", safe);
    }
    fputs(whole->str, stderr);
}

/* In one write, so that the job's output does not come between its lines. */
static void tell_of_stall(const Stall *stall)
{
    g_autofree char *text = NULL;
    size_t size = 0;
    g_autoptr(Terminal) out = terminal_new(stderr, LOG_WIDTH);
    out->out = open_memstream(&text, &size);
    terminal_put(out, STYLE_PLAIN, "dwell: ");
    terminal_paragraph(out, stall->verdict == STALL_DEADLOCK ? STYLE_FAILURE : STYLE_WARNING,
                       stall->headline);
    terminal_move_to(out, INDENT);
    sketch_stories(out, stall, MOST_STORIES);
    terminal_move_to(out, INDENT);
    terminal_paragraph(out, STYLE_PLAIN,
                       stall->verdict == STALL_DEADLOCK
                           ? "Dwell leaves the job running. End it, and the result will hold this."
                           : "This is said only once. --stall-after sets how long a stall is.");
    fclose(out->out);
    fputs(text, stderr);
}

static bool is_stopped(const Display *display, int timeout_ms)
{
    return poll(&(struct pollfd){display->stop_fd, POLLIN, 0}, 1, timeout_ms) > 0;
}

static void *watch(void *context)
{
    Display *display = context;
    bool was_stalled = false;
    do {
        g_autoptr(Picture) picture = picture_take(display->board, display->plan.patience_ns);
        const Stall *stall = picture->stall;
        /* At first sight of a stall, some ranks have yet to count as waiting. */
        if (stall && was_stalled && !display->options->is_quiet &&
            !display->was_told[stall->verdict]) {
            display->was_told[stall->verdict] = true;
            tell_of_stall(stall);
        }
        was_stalled = stall != NULL;
        if (display->console)
            console_show(display->console, picture, display->stop_fd, INTERVAL_MS);
    } while (!is_stopped(display, display->console ? 0 : INTERVAL_MS));
    return NULL;
}

static bool start_site(Display *display, GError **error)
{
    const DisplayOptions *options = display->options;
    bool is_asked_for =
        options->address || options->port || options->token_path || options->opens_browser;
    if (options->is_quiet && !is_asked_for)
        return true;
    g_autoptr(GError) failure = NULL;
    display->site = site_start(&display->plan, display->board, is_asked_for ? error : &failure);
    if (failure)
        display_say(display, failure->message);
    if (!display->site)
        return !is_asked_for;
    const Server *server = site_server(display->site);
    display->url = server_url(server);
    if (options->is_quiet && !options->opens_browser)
        return true;
    fprintf(stderr, "dwell: %s %s\n", site_has_page() ? "live at" : "built without the page; see",
            display->url);
    viewing_show_the_way(server,
                         &(ViewingOptions){display->plan.address, 0, options->opens_browser});
    return true;
}

bool display_start(Display *display, Board *board, GError **error)
{
    display->board = board;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool has_started = start_site(display, error);
    if (has_started && display->console)
        console_start(display->console, board, site_has_page() ? display->url : NULL);
    if (has_started && (display->console || !display->options->is_quiet))
        display->watcher = g_thread_new("display", watch, display);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return has_started;
}

static void give_terminal_back(Display *display)
{
    eventfd_write(display->stop_fd, 1);
    if (display->watcher)
        g_thread_join(g_steal_pointer(&display->watcher));
    g_clear_pointer(&display->console, console_close);
}

void display_end_job(Display *display, int exit_status)
{
    give_terminal_back(display);
    if (display->site)
        site_end_job(display->site, exit_status);
}

void display_stop(Display *display, const char *result_path)
{
    give_terminal_back(display);
    if (display->site)
        site_stop(display->site, result_path);
    close(display->stop_fd);
    g_free(display->url);
    g_free(display);
}
