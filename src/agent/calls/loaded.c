#include "agent/calls/loaded.h"

#include <link.h>

#include "agent/calls/patcher.h"
#include "agent/calls/recorder.h"
#include "agent/calls/tallies.h"

enum {
    FILE_LIMIT = 4096,
};

/* Changed only under the loader's lock. Others go by `is_present` and `has_stubs`. */
typedef struct {
    _Atomic bool is_present;
    _Atomic bool has_stubs;
    bool is_listed;
    bool is_new;
    WireRole role;
    const struct link_map *map;
    MappedModule module;
    uint64_t start;
    uint64_t end;
    WireStubs stubs;
} File;

static File files[FILE_LIMIT];
static _Atomic uint32_t file_count;
static uint32_t program;

/* The loader's own. `_r_debug` may be a copy in the executable, which is never brought up to date.
 */
static const struct r_debug *rendezvous = &_r_debug;

bool loaded_stub_origin(uint64_t address, StubOrigin *out)
{
    for (uint32_t i = 0; i < file_count; i++) {
        if (!files[i].has_stubs)
            continue;
        /* A copy, since another thread may unload this file and clear its slot for the next. */
        WireStubs stubs = *(const volatile WireStubs *)&files[i].stubs;
        atomic_thread_fence(memory_order_acquire);
        if (files[i].has_stubs && stubs.plan && wire_stubs_origin(&stubs, address, out))
            return true;
    }
    return false;
}

CodeLocation loaded_locate(uint64_t address)
{
    for (uint32_t i = 0; i < file_count; i++)
        if (files[i].is_present && address >= files[i].start && address < files[i].end)
            return location_make(files[i].module.id, address - files[i].stubs.bias);
    return location_make(0, address);
}

static bool tell(WireCallsType type, const File *file, WireOutcome outcome)
{
    WireLoaded record = {agent_header((WireType)type),
                         program,
                         file->module.id,
                         file->role,
                         outcome,
                         file->stubs.start,
                         file->stubs.bias};
    record.header.tid = record.header.tid ?: record.header.pid;
    return recorder_send(&record.header, sizeof record);
}

static WireRole role_of(const struct link_map *map)
{
    if (map == rendezvous->r_map)
        return ROLE_EXECUTABLE;
    if (map->l_ld == _DYNAMIC)
        return ROLE_AGENT;
    return map->l_addr == rendezvous->r_ldbase ? ROLE_LOADER : ROLE_LIBRARY;
}

static void measure(File *file)
{
    file->start = UINT64_MAX;
    file->end = 0;
    for (size_t i = 0; i < file->module.segment_count; i++) {
        const Elf64_Phdr *segment = &file->module.segments[i];
        uint64_t start = file->stubs.bias + segment->p_vaddr;
        if (segment->p_type != PT_LOAD)
            continue;
        file->start = start < file->start ? start : file->start;
        file->end = start + segment->p_memsz > file->end ? start + segment->p_memsz : file->end;
    }
}

/* A file that cannot be told of is listed all the same: by the next look, its code may be running.
 * Likewise, once the list has been full, no more is added. */
static bool add(const struct link_map *map)
{
    static char path[PATH_MAX];
    static bool has_overflowed;
    uint32_t slot = 0;
    while (slot < file_count && files[slot].is_present)
        slot++;
    has_overflowed |= slot == FILE_LIMIT;
    if (has_overflowed)
        return false;
    File *file = &files[slot];
    *file = (File){.role = role_of(map), .map = map, .stubs.bias = map->l_addr};
    bool is_known = modules_describe_map(path, map, &file->module) && file->module.id != 0;
    if (is_known)
        measure(file);
    file->is_present = true;
    file_count += slot == file_count;
    tallies_forget_callers(file->start, file->end);
    file->is_new = is_known && tell(WIRE_CALLS_LOADED, file, PATCH_DONE);
    return file->is_new;
}

static void remove_stubs(File *file)
{
    if (atomic_exchange(&file->has_stubs, false))
        patcher_unmap_stubs(&file->stubs);
}

static bool patch(File *file)
{
    if (file->role == ROLE_AGENT ||
        (file->role == ROLE_LIBRARY && !recorder_shared()->patches_libraries))
        return true;
    if (!recorder_await_plan(file->module.id, &file->stubs.plan))
        return false;
    if (!file->stubs.plan)
        return true;
    WireOutcome outcome = patcher_map_stubs(&file->stubs, file->start, file->end);
    file->has_stubs = outcome == PATCH_DONE;
    if (outcome == PATCH_DONE) {
        modules_keep_code(&file->module, file->stubs.bias);
        outcome = patcher_apply(&file->stubs, &file->module);
    }
    if (outcome != PATCH_DONE)
        remove_stubs(file);
    return tell(WIRE_CALLS_PATCHED, file, outcome);
}

/* The two lists are mostly in the same order, so the search goes on from the last find. */
static File *find(const struct link_map *map, uint32_t *from)
{
    for (uint32_t i = 0; i < file_count; i++) {
        File *file = &files[(*from + i) % file_count];
        if (file->is_present && file->map == map && file->stubs.bias == map->l_addr) {
            *from += i;
            return file;
        }
    }
    return NULL;
}

static void remove_unloaded(void)
{
    uint32_t from = 0;
    for (uint32_t i = 0; i < file_count; i++)
        files[i].is_listed = false;
    for (const struct link_map *map = rendezvous->r_map; map; map = map->l_next) {
        File *file = find(map, &from);
        if (file)
            file->is_listed = true;
    }
    for (uint32_t i = 0; i < file_count; i++) {
        if (!files[i].is_listed) {
            files[i].is_present = false;
            remove_stubs(&files[i]);
        }
    }
}

/* All are asked for before any is waited for, so that they take one round trip. */
static void catch_up(void)
{
    remove_unloaded();
    uint32_t from = 0;
    for (const struct link_map *map = rendezvous->r_map; map; map = map->l_next)
        if (!find(map, &from) && !add(map))
            recorder_shared()->missed_files++;
    for (uint32_t i = 0; i < file_count; i++) {
        if (files[i].is_new && !patch(&files[i]))
            recorder_shared()->missed_files++;
        files[i].is_new = false;
    }
}

void loaded_refresh(void)
{
    if (agent_is_recording() && rendezvous->r_state == RT_CONSISTENT)
        catch_up();
}

void loaded_begin(uint32_t program_number)
{
    program = program_number;
    for (const ElfW(Dyn) *entry = _r_debug.r_map->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr)
            rendezvous = (const struct r_debug *)entry->d_un.d_ptr;
    catch_up();
}
