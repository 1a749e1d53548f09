#include "record/ptrace/transfer.h"

#include <fcntl.h>
#include <linux/major.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include "record/procfs.h"

typedef enum {
    SHAPE_BUFFER,  /* an address, then a size */
    SHAPE_COUNT,   /* a size alone: the kernel moves the offset */
    SHAPE_VECTOR,  /* iovecs, then their number */
    SHAPE_MESSAGE, /* a msghdr */
} Shape;

typedef enum {
    WHOLE_ALWAYS,
    WHOLE_UNLESS_PIPE, /* which takes only what it has room for */
    WHOLE_IF_STREAM,   /* that blocks; a regular file is never cut short by a stop */
    WHOLE_IF_ENDLESS,  /* as /dev/zero and /dev/urandom are */
    WHOLE_IF_WAIT_ALL, /* MSG_WAITALL */
} Promise;

typedef struct {
    int64_t number, number_32;
    Shape shape;
    int first; /* of the arguments that make the shape */
    int flags; /* the argument that has a socket call's, or 0 */
    Promise promise;
} Transfer;

static const Transfer transfers[] = {
    {SYS_write, 4, SHAPE_BUFFER, 1, 0, WHOLE_IF_STREAM},
    {SYS_writev, 146, SHAPE_VECTOR, 1, 0, WHOLE_IF_STREAM},
    {SYS_sendto, 369, SHAPE_BUFFER, 1, 3, WHOLE_IF_STREAM},
    {SYS_sendmsg, 370, SHAPE_MESSAGE, 1, 2, WHOLE_IF_STREAM},
    {SYS_sendfile, 239, SHAPE_COUNT, 3, 0, WHOLE_UNLESS_PIPE},
    {SYS_read, 3, SHAPE_BUFFER, 1, 0, WHOLE_IF_ENDLESS},
    {SYS_readv, 145, SHAPE_VECTOR, 1, 0, WHOLE_IF_ENDLESS},
    {SYS_recvfrom, 371, SHAPE_BUFFER, 1, 3, WHOLE_IF_WAIT_ALL},
    {SYS_getrandom, 355, SHAPE_BUFFER, 0, 0, WHOLE_ALWAYS},
};

/* The words of a msghdr. */
enum {
    MESSAGE_VECTOR = 2,
    MESSAGE_PIECES,
    MESSAGE_WORDS = 7,
};

enum {
    MOST_PIECES = 1024,
    LARGEST_TRANSFER = 0x7ffff000, /* the kernel's limit for one call */
};

/* What is left to do. */
typedef struct {
    uint64_t arguments[CALL_ARGUMENTS];
    uint64_t words[MESSAGE_WORDS + 2 * MOST_PIECES];
    size_t count;
} Rest;

static uint64_t signal_set(pid_t tid, const char *field)
{
    g_autofree char *text = procfs_status_field(tid, field);
    return text ? g_ascii_strtoull(text, NULL, 16) : 0;
}

/* Then the call would have ended early without Dwell too. */
static bool has_signal_to_handle(pid_t tid, int signal)
{
    uint64_t pending = signal_set(tid, "SigPnd") | signal_set(tid, "ShdPnd");
    pending = (pending & ~signal_set(tid, "SigBlk")) | (signal ? 1ULL << (signal - 1) : 0);
    return pending != 0 && (pending & signal_set(tid, "SigCgt"));
}

static bool blocks(pid_t tid, int fd)
{
    g_autofree char *text = procfs_read(NULL, "/proc/%d/fdinfo/%d", tid, fd);
    const char *flags = text ? strstr(text, "flags:") : NULL;
    return flags && !(strtol(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK);
}

static bool is_stream_socket(const char *path)
{
    char protocol[32] = "";
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    return strstr(protocol, "TCP") || g_str_equal(protocol, "UNIX-STREAM");
}

/* Other devices, and the likes of an eventfd, may take one record of a write and leave the rest. */
static bool is_stream(const struct stat *file)
{
    unsigned driver = S_ISCHR(file->st_mode) ? major(file->st_rdev) : 0;
    return S_ISFIFO(file->st_mode) || S_ISSOCK(file->st_mode) || driver == TTY_MAJOR ||
           driver == TTYAUX_MAJOR || driver == UNIX98_PTY_SLAVE_MAJOR;
}

static bool is_promised_whole(const Call *call, const Transfer *transfer)
{
    if (transfer->promise == WHOLE_ALWAYS)
        return true;
    int fd = (int)call->arguments[0];
    uint64_t flags = transfer->flags ? call->arguments[transfer->flags] : 0;
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", call->tid, fd);
    struct stat file;
    if ((flags & (MSG_DONTWAIT | MSG_PEEK | MSG_OOB)) || stat(path, &file) != 0)
        return false;
    if (transfer->promise == WHOLE_IF_ENDLESS)
        return S_ISCHR(file.st_mode) && major(file.st_rdev) == MEM_MAJOR &&
               minor(file.st_rdev) < 10;
    if (transfer->promise == WHOLE_IF_WAIT_ALL &&
        !((flags & MSG_WAITALL) && is_stream_socket(path)))
        return false;
    return (transfer->promise == WHOLE_UNLESS_PIPE ? !S_ISFIFO(file.st_mode) : is_stream(&file)) &&
           blocks(call->tid, fd);
}

/* Adds to the words the pieces that are left, and returns how many they are. */
static uint64_t add_pieces(const Call *call, uint64_t address, uint64_t count, Rest *rest)
{
    uint64_t pieces[2 * MOST_PIECES];
    if (count > MOST_PIECES || !call_read_words(call, address, pieces, 2 * count))
        return 0;
    size_t first = rest->count;
    uint64_t done = (uint64_t)call->result;
    for (const uint64_t *piece = pieces; piece < pieces + 2 * count; piece += 2) {
        uint64_t taken = MIN(done, piece[1]);
        done -= taken;
        if (taken < piece[1]) {
            rest->words[rest->count++] = piece[0] + taken;
            rest->words[rest->count++] = piece[1] - taken;
        }
    }
    return (rest->count - first) / 2;
}

/* The address and the control data went with the first part. */
static bool shorten_message(const Call *call, uint64_t *argument, Rest *rest)
{
    uint64_t message[MESSAGE_WORDS];
    if (!call_read_words(call, *argument, message, MESSAGE_WORDS))
        return false;
    rest->count = MESSAGE_WORDS;
    rest->words[MESSAGE_PIECES] =
        add_pieces(call, message[MESSAGE_VECTOR], message[MESSAGE_PIECES], rest);
    rest->words[MESSAGE_VECTOR] = encore_data_address(call, rest->count - MESSAGE_WORDS);
    *argument = encore_data_address(call, rest->count);
    return rest->words[MESSAGE_PIECES] > 0;
}

/* Returns whether anything is left. */
static bool find_rest(const Call *call, const Transfer *transfer, Rest *rest)
{
    memcpy(rest->arguments, call->arguments, sizeof rest->arguments);
    uint64_t *argument = &rest->arguments[transfer->first];
    uint64_t done = (uint64_t)call->result;
    if (transfer->shape == SHAPE_MESSAGE)
        return shorten_message(call, argument, rest);
    if (transfer->shape == SHAPE_VECTOR) {
        argument[1] = add_pieces(call, argument[0], argument[1], rest);
        argument[0] = encore_data_address(call, rest->count);
        return argument[1] > 0;
    }
    if (transfer->shape == SHAPE_BUFFER)
        *argument++ += done;
    uint64_t asked = MIN(*argument, LARGEST_TRANSFER);
    *argument = asked - done;
    return done < asked;
}

Mending transfer_finish(const Call *call, int signal, bool is_go)
{
    for (const Transfer *transfer = transfers; transfer < transfers + G_N_ELEMENTS(transfers);
         transfer++) {
        if (call->number != (call->word_size == 8 ? transfer->number : transfer->number_32))
            continue;
        /* A goroutine's stack has no room for a list of pieces, and Go itself sends the rest. */
        if (is_go && transfer->shape >= SHAPE_VECTOR)
            return MENDING_NEEDLESS;
        g_autofree Rest *rest = g_new0(Rest, 1);
        if (!find_rest(call, transfer, rest) || !call_is_returning(call) ||
            !is_promised_whole(call, transfer) || has_signal_to_handle(call->tid, signal))
            return MENDING_NEEDLESS;
        return rest->count <= ENCORE_MOST_WORDS &&
                       encore_begin(call, rest->arguments, rest->words, rest->count)
                   ? MENDING_FINISHES
                   : MENDING_FAILED;
    }
    return MENDING_NEEDLESS;
}
