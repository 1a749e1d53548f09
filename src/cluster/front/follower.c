#include "cluster/front/follower.h"

#include "cluster/front/board_intake.h"
#include "cluster/link/note.h"
#include "record/error.h"

#define LOOK_PERIOD_US (PROTOCOL_REPORT_PERIOD_NS / 1000 / 2)
#define NOTE_PERIOD_NS (2 * NS_PER_SECOND)

struct Follower {
    Board *board;
    char *folder;
    Link__Answer written;
    GHashTable *notes; /* name -> the GBytes last read */
    GAsyncQueue *stop;
    GThread *thread;
};

static bool write_own_note(Follower *follower)
{
    Link__Answer answer = board_answer(follower->board);
    if (follower->written.front_ns && answer.wants_pause == follower->written.wants_pause &&
        answer.front_ns - follower->written.front_ns < NOTE_PERIOD_NS)
        return true;
    follower->written = answer;
    g_autoptr(GBytes) bytes = protocol_pack(&answer.base);
    return note_write(follower->folder, NOTE_OF_FRONT_END, bytes);
}

static void read_note(Follower *follower, const char *name)
{
    g_autoptr(GBytes) note = note_read(follower->folder, name);
    GBytes *last = g_hash_table_lookup(follower->notes, name);
    if (!note || (last && g_bytes_equal(note, last)))
        return;
    g_autoptr(Link__Request) request = board_take(follower->board, note, true);
    g_hash_table_insert(follower->notes, g_strdup(name), g_steal_pointer(&note));
}

static void remove_note(Follower *follower, const char *name)
{
    note_remove(follower->folder, name);
}

static void visit_notes(Follower *follower, void (*visit)(Follower *, const char *name))
{
    g_autoptr(GDir) folder = g_dir_open(follower->folder, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        if (g_str_has_suffix(name, NOTE_SUFFIX) && !g_str_equal(name, NOTE_OF_FRONT_END))
            visit(follower, name);
    }
}

static void *follow(void *data)
{
    Follower *follower = data;
    while (!g_async_queue_timeout_pop(follower->stop, LOOK_PERIOD_US)) {
        write_own_note(follower);
        visit_notes(follower, read_note);
    }
    return NULL;
}

Follower *follower_new(Board *board, const char *folder, GError **error)
{
    Follower *follower = g_new(Follower, 1);
    *follower = (Follower){
        .board = board,
        .folder = g_strdup(folder),
        .notes =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref),
        .stop = g_async_queue_new(),
    };
    if (write_own_note(follower))
        follower->thread = g_thread_try_new("follower", follow, follower, error);
    else
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED, "cannot write in %s: %s.", folder,
                    g_strerror(errno));
    if (!follower->thread)
        g_clear_pointer(&follower, follower_free);
    return follower;
}

void follower_free(Follower *follower)
{
    g_async_queue_push(follower->stop, follower);
    g_clear_pointer(&follower->thread, g_thread_join);
    visit_notes(follower, remove_note);
    remove_note(follower, NOTE_OF_FRONT_END);
    g_async_queue_unref(follower->stop);
    g_hash_table_unref(follower->notes);
    g_free(follower->folder);
    g_free(follower);
}
