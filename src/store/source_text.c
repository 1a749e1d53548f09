#include "store/source_text.h"

#include <string.h>
#include <sys/stat.h>

#include "store/compress.h"

GBytes *source_text_pack(const char *path)
{
    /* A relative name is relative to where the program was built, which is not known. */
    struct stat status;
    if (!g_path_is_absolute(path) || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size == 0 || status.st_size > SOURCE_TEXT_MAX_BYTES)
        return NULL;
    char *text;
    size_t size;
    if (!g_file_get_contents(path, &text, &size, NULL))
        return NULL;
    g_autoptr(GByteArray) bytes = g_byte_array_new_take((guint8 *)text, size);
    return size > SOURCE_TEXT_MAX_BYTES || memchr(text, '\0', size) ? NULL
                                                                    : store_compress(&bytes, 1);
}

bool source_text_is_newer(const char *path, const char *module_path)
{
    struct stat source, module;
    return module_path && stat(path, &source) == 0 && stat(module_path, &module) == 0 &&
           source.st_mtime > module.st_mtime;
}
