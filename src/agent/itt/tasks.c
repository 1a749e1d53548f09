/* Tasks, which nest within a thread, and markers. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "agent/itt/names.h"
#include "timing/regions/regions.h"

enum {
    LABEL_SIZE = 256,
};

/* So that an end too many does not close a region of libdwell's. */
static __thread uint32_t open_tasks __attribute__((tls_model("initial-exec")));

static void task_begin(const IttDomain *domain, IttId id, IttId parent, const IttString *name)
{
    (void)id;
    (void)parent;
    if (!itt_is_enabled(domain))
        return;
    open_tasks++;
    regions_begin(itt_text(name));
}

static void task_end(const IttDomain *domain)
{
    if (!itt_is_enabled(domain))
        return;
    if (open_tasks == 0) {
        regions_count_stray_end();
        return;
    }
    open_tasks--;
    regions_end();
}

/* By its file and offset, which unlike its address are the same in every run. */
static const Name *name_function(void *function)
{
    char label[LABEL_SIZE];
    struct dl_find_object object;
    if (_dl_find_object(function, &object) != 0) {
        snprintf(label, sizeof label, "%p", function);
        return names_find_whole(label);
    }
    const struct link_map *file = object.dlfo_link_map;
    snprintf(label, sizeof label, "%s+%#lx",
             *file->l_name ? basename(file->l_name) : program_invocation_short_name,
             (uintptr_t)function - file->l_addr);
    return names_find_whole(label);
}

static void task_begin_fn(const IttDomain *domain, IttId id, IttId parent, void *function)
{
    if (itt_is_enabled(domain))
        task_begin(domain, id, parent, &name_function(function)->string);
}

static void marker(const IttDomain *domain, IttId id, const IttString *name)
{
    (void)id;
    if (itt_is_enabled(domain))
        regions_mark(itt_text(name));
}

static void marker_ex(const IttDomain *domain, void *clock, uint64_t time, IttId id,
                      const IttString *name)
{
    (void)clock;
    (void)time;
    marker(domain, id, name);
}

/* Its times are a device's, say, and those of the calls would be wrong. So it is only counted. */
static void task_on_other_clock(const IttDomain *domain)
{
    if (itt_is_enabled(domain))
        regions_mark("[ITT task on another clock]");
}

const IttBinding itt_task_bindings[] = {
    {"task_begin", task_begin},
    {"task_begin_fn", task_begin_fn},
    {"task_end", task_end},
    {"task_begin_ex", task_on_other_clock},
    {"task_begin_fn_ex", task_on_other_clock},
    {"task_begin_overlapped_ex", task_on_other_clock},
    {"marker", marker},
    {"marker_ex", marker_ex},
    {0},
};
