#include "record/agent/linked_files.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "symbols/sections.h"

static Span section_bytes(const ElfImage *image, const char *name)
{
    const ElfSection *section = elf_image_section(image, name);
    return section ? section->data : (Span){0};
}

static bool is_common(const char *name)
{
    static const char *const common[] = {
        "libc.so.6",     "libm.so.6",      "libdl.so.2",   "libpthread.so.0",  "librt.so.1",
        "libgcc_s.so.1", "libstdc++.so.6", "libgomp.so.1", "libgfortran.so.5", NULL};
    return g_strv_contains(common, name) || g_str_has_prefix(name, "ld-linux");
}

/* Whether it is worth a millisecond to have the libraries listed. */
static bool needs_uncommon_library(const ElfImage *image)
{
    Span dynamic = section_bytes(image, ".dynamic");
    Span names = section_bytes(image, ".dynstr");
    Elf64_Dyn entry;
    for (size_t at = 0; at + sizeof entry <= dynamic.size; at += sizeof entry) {
        memcpy(&entry, dynamic.bytes + at, sizeof entry);
        if (entry.d_tag != DT_NEEDED || entry.d_un.d_val >= names.size)
            continue;
        const char *start = (const char *)names.bytes + entry.d_un.d_val;
        g_autofree char *name = g_strndup(start, strnlen(start, names.size - entry.d_un.d_val));
        if (!is_common(name))
            return true;
    }
    return false;
}

/* Only the loader knows where it will look. Listing runs none of the program's code. */
static char **list_libraries(const char *program)
{
    Dl_info loader;
    g_autofree char *file = realpath(program, NULL);
    if (!file || !dladdr((void *)getauxval(AT_BASE), &loader))
        return NULL;
    g_autofree char *search = g_strconcat("LD_LIBRARY_PATH=", g_getenv("LD_LIBRARY_PATH"), NULL);
    g_autofree char *listing = NULL;
    if (!g_spawn_sync(NULL, (char *[]){(char *)loader.dli_fname, "--list", file, NULL},
                      (char *[]){search, NULL}, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &listing,
                      NULL, NULL, NULL))
        return NULL;
    return g_strsplit(listing, "\n", -1);
}

/* From "\tNAME => PATH (ADDRESS)" or "\tPATH (ADDRESS)". It changes the line. */
static const char *path_in(char *line)
{
    char *address = g_strrstr(line, " (0x");
    if (address)
        *address = '\0';
    const char *arrow = strstr(line, " => ");
    return arrow ? arrow + strlen(" => ") : g_strchug(line);
}

bool linked_files_any(const ElfImage *program, const char *path, LinkedFileTest *test)
{
    if (test(program, path))
        return true;
    g_auto(GStrv) lines = needs_uncommon_library(program) ? list_libraries(path) : NULL;
    for (char **line = lines; line && *line; line++) {
        const char *needed = path_in(*line);
        bool is_file = strchr(needed, '/') && !is_common(basename(needed));
        g_autoptr(ElfImage) library = is_file ? elf_image_open_path(needed, NULL) : NULL;
        if (library && test(library, needed))
            return true;
    }
    return false;
}
