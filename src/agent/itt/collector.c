/* The library that ittnotify's static part loads, and that then fills in its function pointers. */
#include <string.h>

#include "agent/itt/names.h"
#include "agent/waits/lock_names.h"
#include "timing/regions/regions.h"
#include "wire/itt.h"

#define API_PREFIX "__itt_"

/* Only the agent that hooks locks has it. */
#pragma weak dwell_agent_name_lock

static _Atomic bool is_detached;

static void pause_all(void)
{
    regions_pause(true);
}

static void resume_all(void)
{
    if (!is_detached)
        regions_pause(false);
}

static void pause_scoped(int scope)
{
    if (scope & ITT_SCOPE_HOST)
        pause_all();
}

static void resume_scoped(int scope)
{
    if (scope & ITT_SCOPE_HOST)
        resume_all();
}

static void detach(void)
{
    is_detached = true;
    pause_all();
}

static IttString *string_handle_create(const char *text)
{
    return text ? &names_find_whole(text)->string : NULL;
}

static int name_thread_counted(const char *name, int length)
{
    if (name && length > 0)
        regions_name_thread(names_find(name, (size_t)length)->string.text);
    return 0;
}

static void sync_rename(void *object, const char *name)
{
    if (dwell_agent_name_lock)
        dwell_agent_name_lock(object, name);
}

static void sync_create(void *object, const char *type, const char *name)
{
    sync_rename(object, name && *name ? name : type);
}

static void sync_destroy(void *object)
{
    sync_rename(object, NULL);
}

static const IttBinding own_bindings[] = {
    {"pause", pause_all},
    {"resume", resume_all},
    {"pause_scoped", pause_scoped},
    {"resume_scoped", resume_scoped},
    {"detach", detach},
    {"domain_create", names_make_domain},
    {"string_handle_create", string_handle_create},
    {"thread_set_name", regions_name_thread},
    {"thr_name_set", name_thread_counted},
    {"sync_create", sync_create},
    {"sync_set_name", sync_create},
    {"sync_rename", sync_rename},
    {"sync_destroy", sync_destroy},
    {0},
};

static void *function_for(const IttEntry *entry)
{
    const IttBinding *lists[] = {own_bindings, itt_task_bindings, itt_span_bindings,
                                 itt_counter_bindings};
    if (strncmp(entry->name, API_PREFIX, strlen(API_PREFIX)) != 0)
        return NULL;
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        for (const IttBinding *binding = lists[i]; binding->name; binding++)
            if (strcmp(binding->name, entry->name + strlen(API_PREFIX)) == 0)
                return binding->function;
    return NULL;
}

// NOLINTBEGIN(bugprone-reserved-identifier): this name is not ours to choose

__attribute__((visibility("default"))) void __itt_api_init(IttModule *module);

/* Once for each module, while its other threads may be calling through the pointers. */
void __itt_api_init(IttModule *module)
{
    if (memcmp(module->signature, ITT_SIGNATURE, sizeof module->signature) != 0 ||
        module->build <= ITT_LAST_UNSUPPORTED_BUILD)
        return;
    bool is_recorded = regions_are_kept();
    names_adopt_domains(module);
    for (const IttEntry *entry = module->entries; entry->name; entry++) {
        void *function = is_recorded ? function_for(entry) : NULL;
        __atomic_store_n(entry->pointer, function ?: entry->fallback, __ATOMIC_RELEASE);
    }
}

// NOLINTEND(bugprone-reserved-identifier)
