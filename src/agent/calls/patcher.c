#include "agent/calls/patcher.h"

#include <sys/mman.h>

#include "agent/calls/loaded.h"
#include "agent/calls/tallies.h"
#include "agent/timing/probe.h"

#define REACH ((1UL << 31) - ARCH_SMALLEST_PAGE)

enum {
    LOWEST_ADDRESS = 1 << 16,
    SEARCH_STEP = 1 << 20,
    ARCH_GET_SHADOW_STACK = 0x5005,
};

static uint64_t page_start(uint64_t address)
{
    return address & -(uint64_t)ARCH_SMALLEST_PAGE;
}

static size_t size_of(const WireStubs *stubs)
{
    return page_start(stubs->plan->code.count + ARCH_SMALLEST_PAGE - 1);
}

/* Where the kernel likes, if `wish` is 0 or taken. Fails unless that is from `low` to `high`. */
static uint64_t try_mapping(uint64_t wish, size_t size, uint64_t low, uint64_t high)
{
    long address = arch_syscall6(SYS_mmap, (long)wish, (long)size, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (address < 0)
        return 0;
    if ((uint64_t)address >= low && (uint64_t)address <= high)
        return (uint64_t)address;
    arch_syscall(SYS_munmap, address, (long)size, 0, 0);
    return 0;
}

/* Below the file if possible, else far above it: an executable's heap grows from its end. */
static uint64_t map_near(uint64_t start, uint64_t end, size_t size)
{
    uint64_t low = end > REACH + LOWEST_ADDRESS ? end - REACH : LOWEST_ADDRESS;
    uint64_t high = page_start(start + REACH - size);
    uint64_t address = 0;
    for (uint64_t top = page_start(start); !address && top >= low + size && top <= start;
         top -= SEARCH_STEP)
        address = try_mapping(top - size, size, low, high);
    for (uint64_t wish = high; !address && wish > end; wish -= SEARCH_STEP)
        address = try_mapping(wish, size, low, high);
    return address;
}

static void add_to_distance(uint8_t *distance, uint64_t amount)
{
    uint32_t value = 0;
    __builtin_memcpy(&value, distance, sizeof value);
    value += (uint32_t)amount;
    __builtin_memcpy(distance, &value, sizeof value);
}

static void write_stubs(const WireStubs *stubs)
{
    const WirePlan *plan = stubs->plan;
    uint8_t *code = (uint8_t *)stubs->start;
    memcpy(code, wire_plan_list(plan, plan->code), plan->code.count);
    void (*const routines[WIRE_ROUTINES])(void) = {[WIRE_ROUTINE_COUNT] = tallies_count,
                                                   [WIRE_ROUTINE_TRACE] = probe_enter,
                                                   [WIRE_ROUTINE_LOADER] = loaded_notice};
    memcpy(code, (const void *)routines, sizeof routines);
    memcpy(code + INDEX_DISTANCE_AT, &(uint64_t){tallies_index_distance()}, sizeof(uint64_t));

    const uint32_t *exits = wire_plan_list(plan, plan->exits);
    for (uint32_t i = 0; i < plan->exits.count; i++)
        add_to_distance(code + exits[i], stubs->bias - stubs->start);
    const uint32_t *addresses = wire_plan_list(plan, plan->addresses);
    for (uint32_t i = 0; i < plan->addresses.count; i++) {
        uint64_t address = 0;
        __builtin_memcpy(&address, code + addresses[i], sizeof address);
        address += stubs->start;
        __builtin_memcpy(code + addresses[i], &address, sizeof address);
    }
}

/* A moved call pushes its return address by hand, which a shadow stack would take for an attack. */
static bool has_shadow_stack(void)
{
    uint64_t features = 0;
    arch_syscall(SYS_arch_prctl, ARCH_GET_SHADOW_STACK, (long)&features, 0, 0);
    return features != 0;
}

WireOutcome patcher_map_stubs(WireStubs *stubs, uint64_t start, uint64_t end)
{
    if (has_shadow_stack())
        return PATCH_SHADOW_STACK;
    stubs->start = end - start < REACH / 2 ? map_near(start, end, size_of(stubs)) : 0;
    if (!stubs->start)
        return PATCH_NO_ROOM;
    write_stubs(stubs);
    if (arch_syscall(SYS_mprotect, (long)stubs->start, (long)size_of(stubs), PROT_READ | PROT_EXEC,
                     0) == 0)
        return PATCH_DONE;
    patcher_unmap_stubs(stubs);
    return PATCH_FORBIDDEN;
}

void patcher_unmap_stubs(const WireStubs *stubs)
{
    arch_syscall(SYS_munmap, (long)stubs->start, (long)size_of(stubs), 0, 0);
}

static bool is_code(const Elf64_Phdr *segment)
{
    return segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_X)) == (PF_R | PF_X);
}

static bool fits(const WireStubs *stubs, const MappedModule *file, const WirePatch *patch)
{
    bool is_inside = false;
    for (size_t i = 0; i < file->segment_count; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        is_inside |= is_code(segment) && patch->address >= segment->p_vaddr &&
                     patch->address + patch->size <= segment->p_vaddr + segment->p_filesz;
    }
    const uint8_t *code = (const uint8_t *)(stubs->bias + patch->address);
    for (size_t i = 0; is_inside && i < patch->size; i++)
        if (code[i] != patch->before[i])
            return false;
    return is_inside;
}

/* Code stays executable throughout: where that may not be regained, this fails harmlessly. */
static bool protect_code(const WireStubs *stubs, const MappedModule *file, int added)
{
    bool is_done = true;
    for (size_t i = 0; i < file->segment_count; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        uint64_t start = stubs->bias + segment->p_vaddr;
        if (is_code(segment) && !(segment->p_flags & PF_W))
            is_done &= arch_syscall(SYS_mprotect, (long)page_start(start),
                                    (long)(start + segment->p_filesz - page_start(start)),
                                    PROT_READ | PROT_EXEC | added, 0) == 0;
    }
    return is_done;
}

WireOutcome patcher_apply(const WireStubs *stubs, const MappedModule *file)
{
    const WirePatch *patches = wire_plan_list(stubs->plan, stubs->plan->patches);
    uint32_t count = stubs->plan->patches.count;
    for (uint32_t i = 0; i < count; i++)
        if (!fits(stubs, file, &patches[i]))
            return PATCH_DIFFERS;
    bool is_writable = protect_code(stubs, file, PROT_WRITE);
    for (uint32_t i = 0; is_writable && i < count; i++) {
        uint8_t *code = (uint8_t *)(stubs->bias + patches[i].address);
        memcpy(code, patches[i].after, patches[i].size);
        if (patches[i].leads_to_stub)
            add_to_distance(code + patches[i].size - sizeof(uint32_t), stubs->start - stubs->bias);
    }
    protect_code(stubs, file, 0);
    return is_writable ? PATCH_DONE : PATCH_FORBIDDEN;
}
