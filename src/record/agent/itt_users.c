#include "record/agent/itt_users.h"

#include <dlfcn.h>
#include <elf.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "symbols/sections.h"
#include "wire/itt.h"
#include "wire/preload.h"

static Span section_bytes(const ElfImage *image, const char *name)
{
    const ElfSection *section = elf_image_section(image, name);
    return section ? section->data : (Span){0};
}

static bool is_dynamic(const ElfImage *image)
{
    return elf_image_section(image, ".gnu.version_r");
}

/* A stripped file still has the signature, and .data is small even where the file is huge. */
static bool has_ittnotify(const ElfImage *image, const char *path)
{
    if (!image || itt_is_runtime(path))
        return false;
    Span data = section_bytes(image, ".data");
    return data.bytes && memmem(data.bytes, data.size, ITT_SIGNATURE, strlen(ITT_SIGNATURE));
}

/* Whether it is worth a millisecond to have the libraries listed. */
static bool needs_uncommon_library(const ElfImage *image)
{
    static const char *const common[] = {
        "libc.so.6",     "libm.so.6",      "libdl.so.2",   "libpthread.so.0",  "librt.so.1",
        "libgcc_s.so.1", "libstdc++.so.6", "libgomp.so.1", "libgfortran.so.5", NULL};
    Span dynamic = section_bytes(image, ".dynamic");
    Span names = section_bytes(image, ".dynstr");
    Elf64_Dyn entry;
    for (size_t at = 0; at + sizeof entry <= dynamic.size; at += sizeof entry) {
        memcpy(&entry, dynamic.bytes + at, sizeof entry);
        if (entry.d_tag != DT_NEEDED || entry.d_un.d_val >= names.size)
            continue;
        const char *start = (const char *)names.bytes + entry.d_un.d_val;
        g_autofree char *name = g_strndup(start, strnlen(start, names.size - entry.d_un.d_val));
        if (!g_strv_contains(common, name) && !g_str_has_prefix(name, "ld-linux"))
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

bool itt_is_used_by(const char *command)
{
    char buffer[PATH_MAX];
    const char *program = preload_search_path(command, buffer);
    g_autoptr(ElfImage) image = elf_image_open_path(program, NULL);
    if (!image || !elf_image_is_native(image) || !is_dynamic(image))
        return false;
    if (has_ittnotify(image, program))
        return true;
    g_auto(GStrv) lines = needs_uncommon_library(image) ? list_libraries(program) : NULL;
    for (char **line = lines; line && *line; line++) {
        const char *path = path_in(*line);
        g_autoptr(ElfImage) library = strchr(path, '/') ? elf_image_open_path(path, NULL) : NULL;
        if (has_ittnotify(library, path))
            return true;
    }
    return false;
}

/* NULL if nothing stands in the way. */
static const char *obstacle_for(const ElfImage *image, IttAgentState agent)
{
    if (!elf_image_is_native(image) || !is_dynamic(image))
        return "the collector cannot be loaded into a program that is static, 32-bit or built for "
               "another C library. Use a dynamically linked 64-bit build.";
    if (g_getenv(ITT_VARIABLE))
        return ITT_VARIABLE " does not name Dwell's collector. Unset it.";
    static const char *const by_state[] = {
        [ITT_AGENT_NOT_ASKED_FOR] = "the command does not need that file at its start. Record "
                                    "again with -a regions.",
        [ITT_AGENT_REFUSED] = "the agent cannot be loaded into the command. Give Dwell the "
                              "annotated program itself, dynamically linked and not setuid.",
        [ITT_AGENT_TOO_LATE] = "the collector cannot be loaded into a process that is already "
                               "running. Start the program with dwell run.",
    };
    return by_state[agent];
}

void itt_note_unrecorded(Profile *profile, IttAgentState agent)
{
    if (g_str_has_suffix(g_getenv(ITT_VARIABLE) ?: "", ITT_COLLECTOR_FILE))
        return;
    for (uint32_t id = MODULE_FIRST_FILE; id < modules_count(profile->modules); id++) {
        const Module *module = modules_get(profile->modules, id);
        const ElfImage *image = module->is_agent ? NULL : module->file.image;
        const char *obstacle = image ? obstacle_for(image, agent) : NULL;
        if (obstacle && has_ittnotify(image, module->name)) {
            profile_warn(profile, "itt",
                         "The ITT annotations in %s were not "
                         "recorded: %s",
                         module->name, obstacle);
            return;
        }
    }
}
