#include "output/target.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "files/guarded.h"
#include "files/identity.h"
#include "output/text.h"
#include "store/format.h"

#define APPLICATION_ID_OFFSET 68 /* in the header of an SQLite file */

static bool fail_to_write(GError **error, const char *name)
{
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_IO, "cannot write %s: %s.", name,
                guarded_strerror(errno));
    return false;
}

/* By its header alone, so that a damaged result, or one from a newer Dwell, counts too. */
static bool holds_a_result(const char *path)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return false;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    uint32_t id = 0;
    ssize_t length = pread(descriptor, &id, sizeof id, APPLICATION_ID_OFFSET);
    close(descriptor);
    return length == sizeof id && GUINT32_FROM_BE(id) == STORE_APPLICATION_ID;
}

Target *target_open(const char *path, const char *const *results, GError **error)
{
    Target target = {stdout, "the output"};
    if (!path || g_str_equal(path, "-"))
        return g_memdup2(&target, sizeof target);
    for (; *results; results++) {
        if (is_same_file(*results, path)) {
            g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_EXIST,
                        "cannot write %s: it is the result itself.\nName another file with -o.",
                        path);
            return NULL;
        }
    }
    if (holds_a_result(path)) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_EXIST,
                    "cannot write %s: it is a Dwell result, which would be lost.\n"
                    "Name another file with -o, or remove this one first.",
                    path);
        return NULL;
    }
    int descriptor = guarded_open(path, O_WRONLY | O_CREAT);
    if (descriptor < 0) {
        fail_to_write(error, path);
        return NULL;
    }
    target = (Target){fdopen(descriptor, "w"), path};
    return g_memdup2(&target, sizeof target);
}

/* Drops what is left of a longer file that was there before. */
static bool cut_here(FILE *out)
{
    struct stat status;
    return fstat(fileno(out), &status) == 0 &&
           (!S_ISREG(status.st_mode) || ftruncate(fileno(out), ftello(out)) == 0);
}

bool target_finish(Target *target, GError **error)
{
    if (!output_finish(target->out, target->name, error))
        return false;
    return target->out == stdout ||
           (cut_here(target->out) && fclose(g_steal_pointer(&target->out)) == 0) ||
           fail_to_write(error, target->name);
}

void target_free(Target *target)
{
    if (target && target->out && target->out != stdout) {
        if (ftello(target->out) > 0)
            cut_here(target->out);
        fclose(target->out);
    }
    g_free(target);
}

bool output_finish(FILE *out, const char *name, GError **error)
{
    return (fflush(out) == 0 && !ferror(out)) || errno == EPIPE || fail_to_write(error, name);
}

void output_warn_aside(const GPtrArray *warnings)
{
    for (unsigned i = 0; i < warnings->len; i++) {
        g_autofree char *warning = text_escape(warnings->pdata[i]);
        fprintf(stderr, "dwell: warning: %s\n", warning);
    }
}
