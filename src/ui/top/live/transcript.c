#include "ui/top/live/transcript.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "analysis/units.h"

#define KEPT_BYTES (8 << 20)
#define TAB_WIDTH 8
#define ESCAPE '\033'

struct Transcript {
    int master;
    int stop_fd;
    GThread *taker;
    GMutex lock;
    int64_t size;
    char ring[KEPT_BYTES];
};

static void *take_output(void *data)
{
    Transcript *transcript = data;
    struct pollfd watched[] = {{transcript->master, POLLIN, 0}, {transcript->stop_fd, POLLIN, 0}};
    while (poll(watched, G_N_ELEMENTS(watched), -1) < 0 || watched[0].revents == POLLIN) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&transcript->lock);
        size_t at = transcript->size % KEPT_BYTES;
        ssize_t size = read(transcript->master, transcript->ring + at, KEPT_BYTES - at);
        transcript->size += MAX(size, 0);
        if (watched[1].revents)
            break;
    }
    return NULL;
}

Transcript *transcript_new(int master)
{
    Transcript *transcript = g_new0(Transcript, 1);
    transcript->master = master;
    transcript->stop_fd = eventfd(0, EFD_CLOEXEC);
    g_mutex_init(&transcript->lock);
    /* The thread must take none of the signals that the screen waits for. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    transcript->taker = g_thread_new("transcript", take_output, transcript);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return transcript;
}

int64_t transcript_size(Transcript *transcript)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&transcript->lock);
    return transcript->size;
}

/* At most the last `bytes`, from the start of a line if there is one among them. */
static GString *copy_end(Transcript *transcript, size_t bytes)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&transcript->lock);
    int64_t size = MIN(transcript->size, (int64_t)MIN(bytes, KEPT_BYTES));
    int64_t start = (transcript->size - size) % KEPT_BYTES, first = MIN(size, KEPT_BYTES - start);
    GString *end = g_string_new_len(transcript->ring + start, first);
    g_string_append_len(end, transcript->ring, size - first);
    const char *newline = size < transcript->size ? memchr(end->str, '\n', end->len) : NULL;
    return newline ? g_string_erase(end, 0, newline + 1 - end->str) : end;
}

/* The last byte of the escape sequence that starts at `at`, or of the text. */
static const char *skip_sequence(const char *at, const char *last)
{
    if (at == last)
        return at;
    char kind = *++at;
    if (kind == '[') {
        while (at < last && !(*++at >= '@' && *at <= '~'))
            continue;
    } else if (kind == ']' || kind == 'P') {
        while (at < last && *++at != '\a' && !(at[-1] == ESCAPE && *at == '\\'))
            continue;
    } else {
        while (at < last && *at >= ' ' && *at <= '/')
            at++;
    }
    return at;
}

static void erase_character(GString *line)
{
    const char *last = g_utf8_find_prev_char(line->str, line->str + line->len);
    g_string_truncate(line, last ? (size_t)(last - line->str) : 0);
}

GPtrArray *transcript_lines(Transcript *transcript, size_t bytes)
{
    g_autoptr(GString) text = copy_end(transcript, bytes);
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    GString *line = g_string_new(NULL);
    bool has_returned = false; /* so the next text replaces the line, as in a progress bar */
    for (const char *at = text->str, *end = at + text->len; at < end; at++) {
        if (*at == ESCAPE) {
            at = skip_sequence(at, end - 1);
        } else if (*at == '\n') {
            g_ptr_array_add(lines, g_strdup(line->str));
            g_string_truncate(line, 0);
        } else if (*at == '\r') {
            has_returned = true;
        } else if (*at == '\b') {
            erase_character(line);
        } else if (*at != '\a' && *at != '\0') {
            g_string_truncate(line, has_returned ? 0 : line->len);
            has_returned = false;
            if (*at == '\t')
                g_string_append_printf(line, "%*s", (int)(TAB_WIDTH - line->len % TAB_WIDTH), "");
            else
                g_string_append_c(line, *at);
        }
    }
    g_ptr_array_add(lines, g_string_free(line, false));
    return lines;
}

void transcript_replay(Transcript *transcript, const Tty *tty)
{
    eventfd_write(transcript->stop_fd, 1);
    g_thread_join(transcript->taker);
    g_autoptr(GString) kept = copy_end(transcript, KEPT_BYTES);
    tty_write(tty, kept->str, kept->len);
    if (transcript->size > (int64_t)kept->len) {
        g_autofree char *remark =
            g_strdup_printf("\ndwell: the first %s of the program's output were not kept. To have "
                            "it all, redirect it.\n",
                            units_bytes(transcript->size - (int64_t)kept->len).text);
        tty_write(tty, remark, strlen(remark));
    }
    close(transcript->stop_fd);
    g_mutex_clear(&transcript->lock);
    g_free(transcript);
}
