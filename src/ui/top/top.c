#include "ui/top/top.h"

#include <glib/gstdio.h>

#include "output/summary/summary.h"
#include "output/text.h"
#include "record/child.h"
#include "store/frame_choice.h"
#include "store/placement.h"
#include "ui/top/loop.h"

#define NO_SCREEN "cannot draw on this terminal."

bool top_browse(const char *path, SourceOptions sources, GError **error)
{
    child_reserve_standard_descriptors();
    g_autoptr(Snapshot) snapshot = snapshot_read(path, error);
    Tty tty;
    SignalRelay relay;
    if (!snapshot || !tty_open(&tty, false, error) || !signal_relay_init(&relay, error))
        return false;
    Browser browser;
    Loop loop;
    browser_init(&browser, NULL, sources);
    browser_show(&browser, g_steal_pointer(&snapshot));
    loop_init(&loop, &tty, &relay, &browser, path);
    bool was_shown = loop_show_screen(&loop);
    if (!was_shown)
        g_set_error(error, TOP_ERROR, 0, NO_SCREEN);
    loop_deinit(&loop);
    browser_deinit(&browser);
    signal_relay_deinit(&relay);
    tty_close(&tty);
    return was_shown;
}

/* Returns whether the user asked to keep the result. */
static bool follow(Session *session, SignalRelay *relay, SourceOptions sources, const char *path,
                   bool is_temporary)
{
    Browser browser;
    Loop loop;
    browser_init(&browser, session, sources);
    browser.is_temporary = is_temporary;
    loop_init(&loop, session->tty, relay, &browser, path);
    if (!loop_show_screen(&loop))
        fputs("dwell: " NO_SCREEN " The recording goes on without the screen.\n", stderr);
    if (!session->has_command)
        session_signal(session, SIGTERM); /* Only the recorder is in that group. */
    loop_await_end(&loop);
    bool wants_result = browser.wants_result;
    loop_deinit(&loop);
    browser_deinit(&browser);
    return wants_result;
}

/* Copies the result to the name that `dwell run` would have given it, and returns that. */
static char *keep_result(const Result *result, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(result->path, false, error);
    g_autoptr(PinnedFolder) folder = NULL;
    g_autofree char *draft = file ? placement_create_draft(NULL, &folder, error) : NULL;
    if (!draft)
        return NULL;
    char *name = NULL;
    if (g_file_set_contents_full(draft, g_mapped_file_get_contents(file),
                                 (gssize)g_mapped_file_get_length(file), G_FILE_SET_CONTENTS_NONE,
                                 0600, error))
        name = placement_publish(folder, draft, NULL, result->run.program ?: "", error);
    g_unlink(draft);
    return name;
}

typedef enum {
    FATE_STAYS,
    FATE_MOVES, /* from its temporary folder to the current one */
    FATE_GOES,
} Fate;

/* Prints the summary, and returns whether the file at `path` is still needed. */
static bool conclude(const char *path, Fate fate, bool quiet)
{
    if (quiet && fate != FATE_MOVES)
        return fate == FATE_STAYS;
    g_autoptr(GError) error = NULL;
    g_autoptr(Result) result = result_open_for_people(path, (FrameChoice){0}, &error);
    g_autoptr(Selection) all = result ? selection_new(result, &FILTER_NONE, &error) : NULL;
    g_autofree char *kept = all && fate == FATE_MOVES ? keep_result(result, &error) : NULL;
    if (all && !quiet) {
        /* The summary suggests a command on the result, by this name. */
        result->path = kept ?: path;
        output_summary(all, fate == FATE_GOES ? NULL : &FILTER_NONE, 0, stderr);
    }
    g_autofree char *cause = error ? text_escape(g_strdelimit(error->message, "\n", ' ')) : NULL;
    g_autofree char *name = text_escape(kept ?: path);
    if (cause)
        fprintf(stderr, "dwell: %s\n", cause);
    if (all && fate == FATE_MOVES)
        fprintf(stderr, "dwell: the result is kept as %s.\n", name);
    else if (all && fate == FATE_GOES)
        fputs("dwell: this result was not kept. To have one, give -o FILE or press K.\n", stderr);
    return fate == FATE_STAYS || (fate == FATE_MOVES && !kept);
}

static int watch(const RecordingOptions *options, SourceOptions sources, const Tty *tty,
                 const GArray *inherited, bool is_temporary, bool quiet, GError **error)
{
    SignalRelay relay;
    if (!signal_relay_init(&relay, error))
        return EXIT_OWN_FAILURE;
    signal_relay_start_witness(&relay);
    Session session;
    session_init(&session, options, tty, &relay, inherited);
    bool wants_result =
        session.recorder && follow(&session, &relay, sources, options->output, is_temporary);
    if (session.failure->len > 0)
        g_set_error_literal(error, TOP_ERROR, 0, session.failure->str);
    else if (!conclude(options->output,
                       !is_temporary  ? FATE_STAYS
                       : wants_result ? FATE_MOVES
                                      : FATE_GOES,
                       quiet))
        g_unlink(options->output);
    int status = session.status;
    session_deinit(&session);
    signal_relay_deinit(&relay);
    return status;
}

int top_watch(const RecordingOptions *options, SourceOptions sources, bool quiet, GError **error)
{
    child_reserve_standard_descriptors();
    g_autoptr(GArray) inherited = child_list_descriptors();
    Tty tty;
    if (!tty_open(&tty, options->command != NULL, error))
        return EXIT_OWN_FAILURE;
    int status = EXIT_OWN_FAILURE;
    g_autofree char *folder = NULL;
    if (options->output) {
        status = watch(options, sources, &tty, inherited, false, quiet, error);
    } else if ((folder = guarded_make_tmp("dwell-top-XXXXXX"))) {
        g_autofree char *path = g_build_filename(folder, "result.dwell", NULL);
        RecordingOptions with_path = *options;
        with_path.output = path;
        status = watch(&with_path, sources, &tty, inherited, true, quiet, error);
        g_rmdir(folder);
    } else {
        g_set_error(error, TOP_ERROR, 0,
                    "cannot make a folder for the result in %s.\nSet TMPDIR, or give -o FILE.",
                    guarded_tmp_dir());
    }
    tty_close(&tty);
    return status;
}
