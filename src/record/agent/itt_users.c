#include "record/agent/itt_users.h"

#include "record/agent/linked_files.h"
#include "symbols/sections.h"
#include "wire/itt.h"
#include "wire/preload.h"

static bool is_dynamic(const ElfImage *image)
{
    return elf_image_section(image, ".gnu.version_r");
}

/* A stripped file still has the signature, and .data is small even where the file is huge. */
static bool has_ittnotify(const ElfImage *image, const char *path)
{
    if (!image || itt_is_runtime(path))
        return false;
    const ElfSection *section = elf_image_section(image, ".data");
    Span data = section ? section->data : (Span){0};
    return data.bytes && memmem(data.bytes, data.size, ITT_SIGNATURE, strlen(ITT_SIGNATURE));
}

bool itt_is_used_by(const char *command)
{
    char buffer[PATH_MAX];
    const char *program = preload_search_path(command, buffer);
    g_autoptr(ElfImage) image = elf_image_open_path(program, NULL);
    return image && elf_image_is_native(image) && is_dynamic(image) &&
           linked_files_any(image, program, has_ittnotify);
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
