#include "output/exports/otf2/spool.h"

#include <errno.h>
#include <stdio.h>

#define BUFFERED_STEPS 128

typedef struct {
    GArray *buffer; /* NULL until it has a step */
    size_t filed;   /* steps */
} Thread;

struct Spool {
    const char *folder;
    Thread *threads;
    uint32_t thread_count;
    int failure; /* an errno */
};

Spool *spool_new(const char *folder, uint32_t thread_count)
{
    Spool spool = {folder, g_new0(Thread, thread_count), thread_count, 0};
    return g_memdup2(&spool, sizeof spool);
}

void spool_free(Spool *spool)
{
    for (uint32_t id = 0; id < spool->thread_count; id++)
        g_clear_pointer(&spool->threads[id].buffer, g_array_unref);
    g_free(spool->threads);
    g_free(spool);
}

/* No archive's name begins with a dot. */
static char *path_of(const Spool *spool, uint32_t thread_id)
{
    return g_strdup_printf("%s/.steps-%u", spool->folder, thread_id);
}

static void file_away(Spool *spool, uint32_t thread_id)
{
    Thread *thread = &spool->threads[thread_id];
    g_autofree char *path = path_of(spool, thread_id);
    FILE *file = fopen(path, "ae");
    bool is_written = file && fwrite(thread->buffer->data, sizeof(SpooledStep), BUFFERED_STEPS,
                                     file) == BUFFERED_STEPS;
    if ((file && fclose(file) != 0) || !is_written)
        spool->failure = errno;
    thread->filed += BUFFERED_STEPS;
    g_array_set_size(thread->buffer, 0);
}

void spool_add(Spool *spool, const SpooledStep *step)
{
    Thread *thread = &spool->threads[step->laid.step.thread_id];
    if (!thread->buffer)
        thread->buffer = g_array_new(false, false, sizeof *step);
    g_array_append_vals(thread->buffer, step, 1);
    if (thread->buffer->len == BUFFERED_STEPS)
        file_away(spool, step->laid.step.thread_id);
}

bool spool_has(const Spool *spool, uint32_t thread_id)
{
    return spool->threads[thread_id].buffer != NULL;
}

static void read_back(Spool *spool, uint32_t thread_id, GArray *steps)
{
    g_autofree char *path = path_of(spool, thread_id);
    FILE *file = fopen(path, "re");
    if (!file || fread(steps->data, sizeof(SpooledStep), steps->len, file) != steps->len)
        spool->failure = file ? EIO : errno;
    if (file)
        fclose(file);
    remove(path);
}

GArray *spool_take(Spool *spool, uint32_t thread_id)
{
    const Thread *thread = &spool->threads[thread_id];
    g_autoptr(GArray) steps =
        g_array_sized_new(false, false, sizeof(SpooledStep), thread->filed + thread->buffer->len);
    g_array_set_size(steps, thread->filed);
    if (thread->filed > 0 && !spool->failure)
        read_back(spool, thread_id, steps);
    g_array_append_vals(steps, thread->buffer->data, thread->buffer->len);
    errno = spool->failure;
    return spool->failure ? NULL : g_steal_pointer(&steps);
}
