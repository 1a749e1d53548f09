#include "ui/server/viewing.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "output/page/html.h"
#include "output/target.h"
#include "output/text.h"
#include "store/frame_choice.h"

static GBytes *make_page(const char *path, const Filter *filter, GError **error)
{
    g_autoptr(Result) result = result_open_for_people(path, filter->frames, error);
    g_autoptr(Selection) selection = result ? selection_new(result, filter, error) : NULL;
    if (!selection)
        return NULL;
    g_autofree char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    bool written = page_write_html(selection, out, error);
    fclose(out);
    return written ? g_bytes_new_take(g_steal_pointer(&text), size) : NULL;
}

static bool is_set(const char *variable)
{
    return *(g_getenv(variable) ?: "") != '\0';
}

/* A browser over a forwarded display is too slow to want. Editors that work over SSH set $BROWSER
 * to a program that opens the user's own. */
static const char *find_browser(void)
{
    if (is_set("BROWSER"))
        return g_getenv("BROWSER");
    bool has_screen = is_set("DISPLAY") || is_set("WAYLAND_DISPLAY");
    return has_screen && !is_set("SSH_CONNECTION") ? "xdg-open" : NULL;
}

/* So that the Ctrl-C that ends the server leaves the browser open. */
static void detach(G_GNUC_UNUSED void *nothing)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
}

/* $BROWSER is a list with colons, whose entries may have %s for the address. */
static bool launch(const char *browsers, const char *url, GError **error)
{
    g_autofree char *quoted = g_shell_quote(url);
    g_autofree char *first = g_strndup(browsers, strcspn(browsers, ":"));
    g_autoptr(GString) command = g_string_new(first);
    if (g_file_test(first, G_FILE_TEST_IS_EXECUTABLE)) {
        g_autofree char *program = g_shell_quote(first);
        g_string_assign(command, program);
    }
    if (g_string_replace(command, "%s", quoted, 0) == 0)
        g_string_append_printf(command, " %s", quoted);
    g_auto(GStrv) words = NULL;
    return g_shell_parse_argv(command->str, NULL, &words, error) &&
           g_spawn_async(NULL, words, NULL,
                         G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL |
                             G_SPAWN_STDERR_TO_DEV_NULL,
                         detach, NULL, NULL, error);
}

static void tell(const char *format, ...) G_GNUC_PRINTF(1, 2);
static void tell(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = text_escape(text);
    fprintf(stderr, "%s\n", safe);
}

void viewing_show_the_way(const Server *server, const ViewingOptions *options)
{
    const char *browser = options->opens_browser ? find_browser() : NULL;
    g_autofree char *url = server_single_use_url(server);
    g_autoptr(GError) error = NULL;
    if (browser && !launch(browser, url, &error))
        tell("dwell: cannot start %s, so open the address yourself.", browser);

    unsigned port = server_port(server);
    bool needs_brackets = strchr(options->address, ':');
    if (!server_is_on_loopback(server)) {
        tell("dwell: other machines can reach this address, and the traffic is not encrypted.");
    } else if (is_set("SSH_CONNECTION")) {
        tell("dwell: this machine is remote. To reach it, first run this on your own:");
        tell("       ssh -N -L %u:%s%s%s:%u %s@%s", port, needs_brackets ? "[" : "",
             options->address, needs_brackets ? "]" : "", port, g_get_user_name(),
             g_get_host_name());
    }
}

static GBytes *answer_with_page(void *page, G_GNUC_UNUSED ServerRequest *request)
{
    return g_bytes_ref(page);
}

bool viewing_run(const char *path, const Filter *filter, const ViewingOptions *options,
                 GError **error)
{
    g_autoptr(GBytes) page = make_page(path, filter, error);
    if (!page)
        return false;
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigprocmask(SIG_BLOCK, &endings, NULL);
    static const ServerRoute routes[] = {{"GET", "/", SERVER_HTML, answer_with_page}, {0}};
    ServerPlan plan = {options->address,  options->port,          routes, page,
                       .command = "view", .port_option = "--port"};
    g_autoptr(Server) server = server_start(&plan, error);
    if (!server)
        return false;

    g_autofree char *url = server_url(server);
    tell("dwell: serving %s until Ctrl-C, at", path);
    puts(url);
    if (!output_finish(stdout, "the address", error))
        return false;
    viewing_show_the_way(server, options);
    int received;
    sigwait(&endings, &received);
    return true;
}
