#include "record/agent/agent_link.h"

#include <fcntl.h>
#include <link.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "record/agent/agent_file.h"
#include "record/clock.h"
#include "record/error.h"
#include "record/procfs.h"

/* A writer whose death cannot be looked up is taken for dead after this long. */
#define LONGEST_HOLD_NS (2 * NS_PER_SECOND)

/* Where the ABI puts it. */
#define I386_LOADER "/lib/ld-linux.so.2"

enum {
    FEWEST_RINGS = 8,
};

typedef struct {
    uint64_t sequence;
    const WireHeader *record;
    uint32_t size;
} Ready;

static int find_loader(struct dl_phdr_info *object, size_t size, void *status)
{
    (void)size;
    return object->dlpi_addr == _r_debug.r_ldbase && stat(object->dlpi_name, status) == 0;
}

int agent_ticket_name_library(WireTicket *ticket, const char *path, bool with_wrappers)
{
    int fd = -1;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    /* LD_PRELOAD has no way to quote its separators, nor the loader's own variables. */
    if (strpbrk(folder, " :$")) {
        fd = open(folder, O_PATH | O_CLOEXEC);
        g_free(folder);
        folder = g_strdup_printf("/proc/%d/fd/%d", getpid(), fd);
    }
    g_autofree char *more = with_wrappers ? g_strdup_printf(":%s/" AGENT_FILE_MPI, folder) : NULL;
    g_snprintf(ticket->agent_path, sizeof ticket->agent_path, "%s/%s%s", folder, name, more ?: "");
    g_autofree char *twin = agent_file_32_bit_twin(path);
    if (twin)
        g_snprintf(ticket->agent32_path, sizeof ticket->agent32_path, "%s/%s", folder, twin);

    struct stat loaders[WIRE_CLASSES] = {0};
    dl_iterate_phdr(find_loader, &loaders[WIRE_64_BIT]);
    stat(I386_LOADER, &loaders[WIRE_32_BIT]);
    for (size_t i = 0; i < WIRE_CLASSES; i++) {
        ticket->loaders[i].device = loaders[i].st_dev;
        ticket->loaders[i].inode = loaders[i].st_ino;
    }
    return fd;
}

static bool describe_agent(AgentLink *link, uint32_t duties, GError **error)
{
    g_autofree char *path = agent_file_find(duties, error);
    if (path)
        link->agent_fd = agent_ticket_name_library(&link->ticket, path, duties & WIRE_MPI);
    return path != NULL;
}

static bool create_segment(AgentLink *link, uint32_t duties, int64_t period_ns, GError **error)
{
    uint32_t ring_count = (uint32_t)CLAMP(get_nprocs(), FEWEST_RINGS, WIRE_RING_LIMIT);
    int segment = shmget(IPC_PRIVATE, wire_shared_size(ring_count), SHM_NORESERVE | 0600);
    WireShared *shared = segment < 0 ? (void *)-1 : shmat(segment, NULL, 0);
    int cause = errno;
    /* It stays, and can still be attached, until its last user is gone. */
    shmctl(segment, IPC_RMID, NULL);
    if (shared == (void *)-1) {
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "cannot create System V shared memory for the agent: %s.\n"
                    "See `ipcs -l` for the limits, or use --sampler kernel.",
                    g_strerror(cause));
        return false;
    }
    link->ticket.segment = (uint64_t)segment;
    link->ticket.cookie = shared->cookie = (uint64_t)g_random_int() << 32 | g_random_int();
    shared->period_ns = period_ns;
    shared->analyses = duties;
    shared->ring_count = ring_count;
    link->channel = (WireChannel){shared, ring_count};
    return true;
}

AgentLink *agent_link_new(uint32_t duties, int64_t period_ns, GError **error)
{
    g_autoptr(AgentLink) link = g_new0(AgentLink, 1);
    link->agent_fd = -1;
    link->own_namespace = procfs_pid_namespace();
    link->ready = g_array_new(false, false, sizeof(Ready));
    link->copy = g_malloc(WIRE_RING_SIZE + 1);
    if (!describe_agent(link, duties, error) || !create_segment(link, duties, period_ns, error))
        return NULL;
    return g_steal_pointer(&link);
}

void agent_link_free(AgentLink *link)
{
    if (link->channel.shared) {
        link->channel.shared->closed = true;
        shmdt(link->channel.shared);
    }
    if (link->agent_fd >= 0)
        close(link->agent_fd);
    g_array_unref(link->ready);
    g_free(link->copy);
    g_free(link);
}

bool agent_link_is_in_use(const AgentLink *link)
{
    struct shmid_ds segment;
    return shmctl((int)link->ticket.segment, IPC_STAT, &segment) == 0 && segment.shm_nattch > 1;
}

/* Exit and exec kill a process's other threads wherever they are, also in the middle of a record.
 * That one was never published, so the ring is sound. */
static void reclaim_from_dead_writer(AgentLink *link, uint32_t ring)
{
    _Atomic uint64_t *slot = &link->channel.shared->rings[ring].writer;
    uint64_t writer = *slot;
    if (writer == 0)
        return;
    __auto_type held = &link->held[ring];
    int64_t now_ns = clock_now_ns();
    if (held->writer != writer || held->position != link->positions[ring])
        *held = (__typeof__(*held)){writer, link->positions[ring], now_ns};
    pid_t tid = (pid_t)(writer & INT32_MAX);
    bool is_gone =
        writer >> 32 == link->own_namespace && tid > 0 && kill(tid, 0) != 0 && errno == ESRCH;
    if (is_gone || now_ns - held->since_ns > LONGEST_HOLD_NS)
        atomic_compare_exchange_strong(slot, &writer, 0);
}

static void collect(AgentLink *link, uint32_t ring, uint64_t horizon)
{
    /* An honest ring cannot hold more, however fast it is filled. */
    for (size_t room = WIRE_RING_SIZE / sizeof(WireHeader); room > 0; room--) {
        Ready ready = {0};
        WireRead outcome = wire_read(link->channel, ring, horizon, &link->positions[ring],
                                     &ready.record, &ready.size);
        link->was_damaged |= outcome == WIRE_READ_DAMAGE;
        if (outcome != WIRE_READ_RECORD)
            return;
        ready.sequence = ready.record->sequence;
        g_array_append_val(link->ready, ready);
    }
}

static int compare_sequences(const void *a, const void *b)
{
    uint64_t left = ((const Ready *)a)->sequence;
    uint64_t right = ((const Ready *)b)->sequence;
    return (left > right) - (left < right);
}

int64_t agent_link_collect(AgentLink *link)
{
    link->horizon = link->channel.shared->sequence;
    g_array_set_size(link->ready, 0);
    for (uint32_t ring = 0; ring < link->channel.ring_count; ring++) {
        collect(link, ring, link->horizon);
        reclaim_from_dead_writer(link, ring);
    }
    g_array_sort(link->ready, compare_sequences);
    int64_t latest_ns = 0;
    for (guint i = 0; i < link->ready->len; i++)
        latest_ns = MAX(latest_ns, g_array_index(link->ready, Ready, i).record->time_ns);
    return latest_ns;
}

size_t agent_link_deliver(AgentLink *link, WireRecordHandler *handle, void *context)
{
    WireShared *shared = link->channel.shared;
    for (guint i = 0; i < link->ready->len; i++) {
        const Ready *ready = &g_array_index(link->ready, Ready, i);
        memcpy(link->copy, ready->record, ready->size);
        ((char *)link->copy)[ready->size] = '\0';
        handle(context, (WireHeader *)link->copy, ready->size);
    }
    for (uint32_t ring = 0; ring < link->channel.ring_count; ring++)
        atomic_store_explicit(&shared->rings[ring].tail, link->positions[ring],
                              memory_order_release);
    shared->sequence_read = link->horizon;
    return link->ready->len;
}
