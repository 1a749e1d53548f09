#include "record/detours.h"

#include <glib.h>

#include "arch/arch.h"

struct Detours {
    GArray *stubs; /* WireStubs */
    uint64_t trampolines;
    uint64_t probe_size;
    GHashTable *returns; /* the true return address, by the trampoline's index */
};

static void copy_return(void *index, void *address, void *returns)
{
    g_hash_table_insert(returns, index, address);
}

Detours *detours_new(const Detours *parent)
{
    Detours *detours = g_new(Detours, 1);
    *detours = parent ? *parent : (Detours){0};
    detours->stubs =
        parent ? g_array_copy(parent->stubs) : g_array_new(false, false, sizeof(WireStubs));
    detours->returns = g_hash_table_new(NULL, NULL);
    if (parent)
        g_hash_table_foreach(parent->returns, copy_return, detours->returns);
    return detours;
}

void detours_free(Detours *detours)
{
    g_array_unref(detours->stubs);
    g_hash_table_unref(detours->returns);
    g_free(detours);
}

void detours_add_stubs(Detours *detours, const WireStubs *stubs)
{
    for (guint i = detours->stubs->len; i-- > 0;) {
        const WireStubs *old = &g_array_index(detours->stubs, WireStubs, i);
        if (old->bias == stubs->bias || old->start - stubs->start < stubs->plan->code.count ||
            stubs->start - old->start < old->plan->code.count)
            g_array_remove_index_fast(detours->stubs, i);
    }
    g_array_append_val(detours->stubs, *stubs);
}

void detours_add_probe(Detours *detours, const WireTimingLayout *layout)
{
    detours->trampolines = layout->trampolines;
    detours->probe_size = layout->end - layout->trampolines;
}

void detours_add_return(Detours *detours, const WireTimingReturn *record)
{
    if (record->trampoline < TRAMPOLINE_COUNT)
        g_hash_table_insert(detours->returns, GSIZE_TO_POINTER(record->trampoline),
                            GSIZE_TO_POINTER(record->return_address));
}

static bool find_in_probe(const Detours *detours, uint64_t address, Detour *out)
{
    uint64_t offset = address - detours->trampolines;
    uint64_t index = offset / TRAMPOLINE_SIZE;
    /* One that was not told of leads to address 0, which ends the walk. */
    void *way_back = g_hash_table_lookup(detours->returns, GSIZE_TO_POINTER(index));
    *out = index < TRAMPOLINE_COUNT ? detour_of_trampoline(offset, GPOINTER_TO_SIZE(way_back))
                                    : (Detour){DETOUR_ROUTINE};
    return offset < detours->probe_size;
}

/* Where the patch's jump at `address` leads, or 0. It may lie between two functions, where no table
 * says what the stack is like. */
static uint64_t past_jump(const WireStubs *stubs, uint64_t address)
{
    const WirePatch *patches = wire_plan_list(stubs->plan, stubs->plan->patches);
    uint64_t end = address - stubs->bias + ARCH_JUMP_SIZE;
    uint32_t low = 0;
    for (uint32_t high = stubs->plan->patches.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (patches[middle].address + patches[middle].size < end)
            low = middle + 1;
        else
            high = middle;
    }
    const WirePatch *patch = low < stubs->plan->patches.count ? &patches[low] : NULL;
    int64_t distance = 0;
    if (!patch || !patch->leads_to_stub || patch->address + patch->size != end ||
        !arch_jump_distance(patch->after + patch->size - ARCH_JUMP_SIZE, ARCH_JUMP_SIZE, &distance))
        return 0;
    return stubs->start + (address - stubs->bias) + (uint64_t)distance;
}

bool detours_find(const Detours *detours, const UnwindModule *module, uint64_t address, Detour *out)
{
    if (module->is_agent)
        return find_in_probe(detours, address, out);
    for (guint i = 0; i < detours->stubs->len; i++) {
        const WireStubs *stubs = &g_array_index(detours->stubs, WireStubs, i);
        StubOrigin origin;
        if ((module->id == 0 || module->bias == stubs->bias) &&
            wire_stubs_origin(stubs, module->id == 0 ? address : past_jump(stubs, address),
                              &origin)) {
            *out = detour_of_stub(origin);
            return true;
        }
    }
    return false;
}
