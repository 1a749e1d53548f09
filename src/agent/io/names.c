#include "agent/io/names.h"

#include <fcntl.h>
#include <limits.h>
#include <netinet/in.h>
#include <sys/un.h>

#include "agent/agent.h"
#include "agent/io/report.h"

enum {
    /* A signal handler's stack may have no room for PATH_MAX, so that is only the second try. */
    SHORT_NAME_SIZE = 256,
};

typedef struct {
    char bytes[SHORT_NAME_SIZE];
    size_t length;
} Text;

typedef struct {
    union {
        sa_family_t family;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_un local;
    };
    socklen_t size;
} Address;

static void put_char(Text *text, char letter)
{
    if (text->length + 1 < sizeof text->bytes)
        text->bytes[text->length++] = letter;
    text->bytes[text->length] = '\0';
}

static void put(Text *text, const char *words)
{
    while (*words != '\0')
        put_char(text, *words++);
}

static void put_number(Text *text, uint64_t number, unsigned base)
{
    if (number >= base)
        put_number(text, number / base, base);
    put_char(text, "0123456789abcdef"[number % base]);
}

static FileKey announce(FileKind kind, const char *name, size_t length)
{
    FileKey key = file_key(kind, name, length);
    report_file(key, name, length);
    return key;
}

static FileKey name_by_inode(FileKind kind, uint64_t inode)
{
    static const char *const prefixes[FILE_KINDS] = {"file:[", "pipe:[", "socket:[", "terminal:["};
    Text text = {.length = 0};
    put(&text, prefixes[kind]);
    put_number(&text, inode, 10);
    put_char(&text, ']');
    return announce(kind, text.bytes, text.length);
}

static void put_v4(Text *text, const uint8_t *bytes)
{
    for (int i = 0; i < 4; i++) {
        put(text, i > 0 ? "." : "");
        put_number(text, bytes[i], 10);
    }
}

/* The longest run of zero groups becomes "::". */
static void put_v6(Text *text, const uint16_t *groups)
{
    int gap = -1, gap_length = 1;
    for (int i = 0, run = 0; i < 8; i++) {
        run = groups[i] == 0 ? run + 1 : 0;
        if (run > gap_length) {
            gap = i + 1 - run;
            gap_length = run;
        }
    }
    put_char(text, '[');
    for (int i = 0; i < 8; i++) {
        if (i == gap) {
            put(text, "::");
            i += gap_length - 1;
        } else {
            put(text, i > 0 && i != gap + gap_length ? ":" : "");
            put_number(text, ntohs(groups[i]), 16);
        }
    }
    put_char(text, ']');
}

static void put_host_and_port(Text *text, const Address *address)
{
    if (address->family == AF_INET)
        put_v4(text, (const uint8_t *)&address->v4.sin_addr);
    else if (IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr))
        put_v4(text, address->v6.sin6_addr.s6_addr + 12);
    else
        put_v6(text, address->v6.sin6_addr.s6_addr16);
    put_char(text, ':');
    put_number(text, ntohs(address->v4.sin_port), 10);
}

/* An abstract name starts with a null byte, and is shown with @, as ss shows it. */
static void put_socket_path(Text *text, const Address *address)
{
    const char *path = address->local.sun_path;
    size_t size = address->size - offsetof(struct sockaddr_un, sun_path);
    size = size < sizeof address->local.sun_path ? size : sizeof address->local.sun_path;
    for (size_t i = 0; i < size && (path[i] != '\0' || path[0] == '\0'); i++)
        put_char(text, path[i] ?: '@');
}

static const char *protocol_of(int fd)
{
    int type = 0;
    socklen_t size = sizeof type;
    arch_syscall6(SYS_getsockopt, fd, SOL_SOCKET, SO_TYPE, (long)&type, (long)&size, 0);
    return type == SOCK_STREAM ? "tcp " : type == SOCK_DGRAM ? "udp " : "ip ";
}

/* 0 if the address says nothing. */
static FileKey name_by_address(int fd, const Address *address, bool is_own)
{
    Text text = {.length = 0};
    if (address->family == AF_UNIX && address->size > sizeof address->family) {
        put(&text, "unix ");
        put_socket_path(&text, address);
    } else if ((address->family == AF_INET || address->family == AF_INET6) &&
               address->v4.sin_port != 0) {
        put(&text, protocol_of(fd));
        put(&text, is_own ? "on " : "");
        put_host_and_port(&text, address);
    }
    return text.length > 0 ? announce(FILE_SOCKET, text.bytes, text.length) : 0;
}

static FileKey name_by_end(int fd, long query)
{
    Address address = {.size = offsetof(Address, size)};
    if (arch_syscall(query, fd, (long)&address, (long)&address.size, 0) != 0)
        return 0;
    return name_by_address(fd, &address, query == SYS_getsockname);
}

FileKey name_connection(int fd, const struct sockaddr *peer, socklen_t size)
{
    Address address = {.size = size < sizeof address.local ? size : sizeof address.local};
    __builtin_memcpy(&address, peer, address.size);
    return name_by_address(fd, &address, false);
}

static long read_link(int fd, char *path, size_t size)
{
    Text link = {.length = 0};
    put(&link, "/proc/thread-self/fd/");
    put_number(&link, fd, 10);
    return arch_syscall(SYS_readlinkat, AT_FDCWD, (long)link.bytes, (long)path, (long)size);
}

static size_t without_deleted_mark(const char *path, size_t length)
{
    static const char mark[] = " (deleted)";
    size_t mark_length = sizeof mark - 1;
    for (size_t i = 0; i < mark_length; i++) {
        if (length < mark_length || path[length - mark_length + i] != mark[i])
            return length;
    }
    return length - mark_length;
}

/* 0 without /proc, or if the path does not fit. */
static FileKey name_by_path(int fd, FileKind kind, const struct stat64 *status, size_t room)
{
    char path[room];
    long length = read_link(fd, path, room);
    if (length <= 0)
        return 0;
    if ((size_t)length == room)
        return room < PATH_MAX ? name_by_path(fd, kind, status, PATH_MAX) : 0;
    if (status->st_nlink == 0)
        length = (long)without_deleted_mark(path, length);
    path[length] = '\0';
    return announce(kind, path, length);
}

FileKey name_descriptor(int fd, FileKind kind, const struct stat64 *status)
{
    FileKey key = kind == FILE_SOCKET
                      ? name_by_end(fd, SYS_getpeername) ?: name_by_end(fd, SYS_getsockname)
                      : name_by_path(fd, kind, status, SHORT_NAME_SIZE);
    return key ?: name_by_inode(kind, status->st_ino);
}
