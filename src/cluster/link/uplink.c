/* One request is under way at a time, so a slow front end gets fewer reports and nothing piles up.
 * While the line is down, reports go into the job's folder, if that is shared. */
#include "cluster/link/uplink.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cluster/link/line.h"
#include "cluster/link/note.h"
#include "cluster/link/outbox.h"

enum {
    PINGS_IN_BURST = 8,
};

#define LONGEST_BURST_GAP_NS (30 * NS_PER_SECOND)
#define LAST_BURST_PATIENCE_NS (200 * NS_PER_MS)
#define FIRST_CONNECTION_NS (400 * NS_PER_MS)
#define DELIVERY_PATIENCE_NS (5 * NS_PER_SECOND)
#define FRONT_END_GONE_NS (10 * NS_PER_SECOND)

struct Uplink {
    Link__Invitation *invitation;
    uint64_t id;
    char *note_name;
    GThread *thread;

    /* The thread's, and once that has ended uplink_deliver's. */
    Line *line;
    uint64_t sequence;
    int64_t burst_gap_ns;
    int64_t noted_front_ns; /* the time on the front end's last note */
    bool has_note;

    GMutex mutex; /* guards the rest, and is never held during I/O */
    GCond changed;
    Outbox *outbox;
    Link__Node node;
    GArray *readings;
    int64_t report_due_ns, burst_due_ns;
    int64_t front_heard_ns;
    bool has_glance, wants_pause, wants_reading, is_ending;
};

static Link__Request next_request(Uplink *uplink)
{
    Link__Request request = LINK__REQUEST__INIT;
    request.sender = uplink->id;
    request.sequence = ++uplink->sequence;
    return request;
}

static void heed(Uplink *uplink, const Link__Answer *answer)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&uplink->mutex);
    uplink->wants_pause = answer->wants_pause;
    uplink->front_heard_ns = clock_now_ns();
}

static bool front_end_is_there(const Uplink *uplink)
{
    return clock_now_ns() - uplink->front_heard_ns < FRONT_END_GONE_NS;
}

/* The quickest ping of a burst was held up least, either way. */
static void read_clock(Uplink *uplink)
{
    StoreClockReading best = {0};
    for (int i = 0; i < PINGS_IN_BURST; i++) {
        Link__Request ping = next_request(uplink);
        g_autoptr(GBytes) bytes = protocol_pack(&ping.base);
        int64_t asked_ns = clock_now_ns();
        g_autoptr(Link__Answer) answer = line_ask(uplink->line, bytes, ping.sequence);
        int64_t answered_ns = clock_now_ns();
        if (!answer)
            break;
        if (i == 0 || answered_ns - asked_ns < best.answered_ns - best.asked_ns)
            best = (StoreClockReading){asked_ns, answered_ns, answer->front_ns};
    }
    if (best.front_ns == 0)
        return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&uplink->mutex);
    g_array_append_val(uplink->readings, best);
    uplink->node.clock_error_ns = (best.answered_ns - best.asked_ns) / 2 + 1;
    uplink->node.clock_offset_ns = best.asked_ns + uplink->node.clock_error_ns - best.front_ns;
    uplink->burst_due_ns = best.answered_ns + uplink->burst_gap_ns;
    uplink->burst_gap_ns = MIN(2 * uplink->burst_gap_ns, LONGEST_BURST_GAP_NS);
}

static GBytes *pack_report(Uplink *uplink)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&uplink->mutex);
    return outbox_pack(uplink->outbox, next_request(uplink), uplink->node);
}

static bool report_on_line(Uplink *uplink)
{
    g_autoptr(GBytes) report = pack_report(uplink);
    g_autoptr(Link__Answer) answer = line_ask(uplink->line, report, uplink->sequence);
    if (!answer)
        return false;
    heed(uplink, answer);
    if (uplink->has_note)
        note_remove(uplink->invitation->folder, uplink->note_name);
    uplink->has_note = false;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&uplink->mutex);
    outbox_confirm(uplink->outbox);
    return true;
}

/* Nothing confirms a note, so pairs take turns for as long as this goes on. */
static void report_in_folder(Uplink *uplink)
{
    const char *folder = uplink->invitation->folder;
    g_autoptr(GBytes) note = note_read(folder, NOTE_OF_FRONT_END);
    g_autoptr(Link__Answer) answer = protocol_unpack(&link__answer__descriptor, note);
    if (!answer)
        return;
    if (answer->front_ns != uplink->noted_front_ns)
        heed(uplink, answer);
    uplink->noted_front_ns = answer->front_ns;
    if (!front_end_is_there(uplink))
        return;
    g_autoptr(GBytes) report = pack_report(uplink);
    uplink->has_note |= note_write(folder, uplink->note_name, report);
}

static void report(Uplink *uplink)
{
    if (!line_connect(uplink->line, 0) || !report_on_line(uplink))
        report_in_folder(uplink);
}

/* GLib's monotonic time is CLOCK_MONOTONIC, in microseconds. */
static bool wait_until(Uplink *uplink, int64_t time_ns)
{
    return g_cond_wait_until(&uplink->changed, &uplink->mutex, time_ns / 1000 + 1);
}

static void *keep_in_touch(void *data)
{
    Uplink *uplink = data;
    line_connect(uplink->line, FIRST_CONNECTION_NS);
    g_mutex_lock(&uplink->mutex);
    while (!uplink->is_ending) {
        int64_t now_ns = clock_now_ns();
        bool wants_reading = uplink->wants_reading;
        bool reads_clock = wants_reading || now_ns >= uplink->burst_due_ns;
        bool reports = now_ns >= uplink->report_due_ns;
        if (!reports && !wants_reading) {
            wait_until(uplink, uplink->report_due_ns);
            continue;
        }
        if (reports)
            uplink->report_due_ns = now_ns + PROTOCOL_REPORT_PERIOD_NS;
        g_mutex_unlock(&uplink->mutex);

        if (reads_clock && line_connect(uplink->line, 0))
            read_clock(uplink);
        if (reports)
            report(uplink);

        g_mutex_lock(&uplink->mutex);
        uplink->wants_reading &= !wants_reading;
        g_cond_broadcast(&uplink->changed);
    }
    g_mutex_unlock(&uplink->mutex);
    return NULL;
}

Uplink *uplink_new(const char *invitation, const StoreNode *node, GError **error)
{
    g_autoptr(Link__Invitation) read = protocol_read_invitation(invitation, error);
    Line *line = read ? line_new(read, error) : NULL;
    if (!line)
        return NULL;
    g_autoptr(Uplink) uplink = g_new(Uplink, 1);
    *uplink = (Uplink){
        .invitation = g_steal_pointer(&read),
        .id = (uint64_t)g_random_int() << 32 | g_random_int() | 1,
        .line = line,
        .burst_gap_ns = NS_PER_SECOND,
        .front_heard_ns = clock_now_ns(),
        .outbox = outbox_new(),
        .node = LINK__NODE__INIT,
        .readings = g_array_new(false, false, sizeof(StoreClockReading)),
    };
    uplink->note_name = g_strdup_printf("%016" G_GINT64_MODIFIER "x" NOTE_SUFFIX, uplink->id);
    uplink->node.name = g_strdup(node->name);
    uplink->node.cpus = MAX(node->cpus, 0);
    uplink->node.memory_bytes = MAX(node->memory_bytes, 0);
    g_mutex_init(&uplink->mutex);
    g_cond_init(&uplink->changed);

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    uplink->thread = g_thread_try_new("uplink", keep_in_touch, uplink, error);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return uplink->thread ? g_steal_pointer(&uplink) : NULL;
}

static void end_thread(Uplink *uplink)
{
    g_mutex_lock(&uplink->mutex);
    uplink->is_ending = true;
    g_cond_broadcast(&uplink->changed);
    g_mutex_unlock(&uplink->mutex);
    g_clear_pointer(&uplink->thread, g_thread_join);
}

void uplink_free(Uplink *uplink)
{
    if (!uplink)
        return;
    line_interrupt(uplink->line);
    end_thread(uplink);
    line_free(uplink->line);
    outbox_free(uplink->outbox);
    protocol_free(uplink->invitation);
    g_array_unref(uplink->readings);
    g_mutex_clear(&uplink->mutex);
    g_cond_clear(&uplink->changed);
    g_free(uplink->node.name);
    g_free(uplink->note_name);
    g_free(uplink);
}

void uplink_report(Uplink *uplink, Glance *glance, const StoreNodeLoad *load)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&uplink->mutex);
    /* The first ranks need not wait their turn. */
    if (!uplink->has_glance && glance->ranks->len > 0) {
        uplink->has_glance = true;
        uplink->report_due_ns = 0;
        g_cond_broadcast(&uplink->changed);
    }
    outbox_put(uplink->outbox, glance);
    if (!load)
        return;
    uplink->node.load_ns = MAX(load->end_ns - load->start_ns, 0);
    uplink->node.busy_ns = MAX(load->busy_ns, 0);
    uplink->node.used_bytes = MAX(load->used_bytes, 0);
    uplink->node.received_bytes = MAX(load->received_bytes, 0);
    uplink->node.sent_bytes = MAX(load->sent_bytes, 0);
}

bool uplink_wants_pause(Uplink *uplink)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&uplink->mutex);
    return uplink->wants_pause && front_end_is_there(uplink);
}

void uplink_read_clock(Uplink *uplink)
{
    int64_t end_ns = clock_now_ns() + LAST_BURST_PATIENCE_NS;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&uplink->mutex);
    uplink->wants_reading = true;
    g_cond_broadcast(&uplink->changed);
    while (uplink->wants_reading && wait_until(uplink, end_ns))
        continue;
}

void uplink_take_readings(Uplink *uplink, GArray *readings)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&uplink->mutex);
    g_array_append_vals(readings, uplink->readings->data, uplink->readings->len);
    g_array_set_size(uplink->readings, 0);
}

/* Each answer says how much the front end has, so a transfer goes on where it was cut. */
static bool send_file(Uplink *uplink, int fd, int64_t file_bytes)
{
    g_autofree uint8_t *data = g_malloc(PROTOCOL_CHUNK_BYTES);
    Link__Chunk chunk = LINK__CHUNK__INIT;
    chunk.file_bytes = file_bytes;
    int64_t end_ns =
        MIN(clock_now_ns() + DELIVERY_PATIENCE_NS, uplink->front_heard_ns + FRONT_END_GONE_NS);
    while (chunk.offset < file_bytes) {
        int64_t left_ns = end_ns - clock_now_ns();
        ssize_t size = pread(fd, data, PROTOCOL_CHUNK_BYTES, chunk.offset);
        if (size <= 0 || left_ns <= 0 || !line_connect(uplink->line, left_ns))
            return false;
        chunk.data = (ProtobufCBinaryData){size, data};
        Link__Request request = next_request(uplink);
        request.body_case = LINK__REQUEST__BODY_CHUNK;
        request.chunk = &chunk;
        g_autoptr(GBytes) bytes = protocol_pack(&request.base);
        g_autoptr(Link__Answer) answer = line_ask(uplink->line, bytes, request.sequence);
        if (answer && answer->stored_bytes < 0)
            return false;
        if (answer && answer->stored_bytes > chunk.offset) {
            chunk.offset = answer->stored_bytes;
            end_ns = clock_now_ns() + DELIVERY_PATIENCE_NS;
        }
    }
    return true;
}

static bool send_result(Uplink *uplink, const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct stat status;
    bool is_sent =
        fstat(fd, &status) == 0 && status.st_size > 0 && send_file(uplink, fd, status.st_size);
    close(fd);
    return is_sent;
}

bool uplink_deliver(Uplink *uplink, const char *path)
{
    end_thread(uplink);
    g_autofree char *folder = g_path_get_dirname(path);
    bool has_arrived = g_str_equal(folder, uplink->invitation->folder) || send_result(uplink, path);
    uplink->node.is_finished = true;
    report(uplink);
    return has_arrived;
}
