#include "store/source_text.h"

#include <string.h>
#include <sys/stat.h>

char *source_text_read(const char *path)
{
    /* A relative name is relative to where the program was built, which is not known. */
    struct stat status;
    if (!g_path_is_absolute(path) || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size == 0 || status.st_size > SOURCE_TEXT_MAX_BYTES)
        return NULL;
    g_autofree char *text = NULL;
    size_t size = 0;
    bool is_text = g_file_get_contents(path, &text, &size, NULL) && size <= SOURCE_TEXT_MAX_BYTES &&
                   strlen(text) == size;
    return is_text ? g_steal_pointer(&text) : NULL;
}

static bool is_later(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

bool source_text_is_newer(const char *path, const char *module_path, int64_t started_s)
{
    struct stat source, module;
    if (stat(path, &source) != 0)
        return false;
    if (module_path && stat(module_path, &module) == 0 && module.st_mtime <= started_s)
        return is_later(source.st_mtim, module.st_mtim);
    return source.st_mtime > started_s;
}
