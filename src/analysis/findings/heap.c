/* Leaks, steady growth, and allocations that cost CPU time. Many sound programs leave their data to
 * the exit, so a rule speaks only where one stack, or one trend, stands out. */
#include "analysis/findings/rules.h"
#include "analysis/heap/caveats.h"
#include "analysis/heap/groups.h"
#include "analysis/heap/levels.h"
#include "analysis/own_cost.h"

#define LEAST_LEAK_BYTES (1 << 20)
#define LEAST_LEAK_BLOCKS 10
#define LEAST_SHARE_OF_LEAKS 0.5
#define LEAST_SHARE_OF_PEAK 0.1

#define GROWTH_PARTS 8
#define LEAST_GROWTH_BYTES (4 << 20)
#define LEAST_STEP 0.25 /* of the mean one */
#define LEAST_LIFE_NS INT64_C(1000000000)
#define LEAST_LIFE_TO_EXIT_NS (10 * LEAST_LIFE_NS)

#define LEAST_ALLOCATOR_SHARE 0.1
#define LEAST_ALLOCATIONS 100000
#define LEAST_SHORT_LIVED_SHARE 0.25

static const char *about(const Result *result)
{
    return heap_is_estimated(result) ? "an estimated " : "";
}

static void find_leak(const Inquiry *inquiry, const GArray *by_loss, const HeapSum *whole)
{
    for (unsigned i = 0; i < by_loss->len; i++) {
        const HeapGroup *group = heap_group_at(by_loss, i);
        const HeapSum *sum = &group->sum;
        if (sum->leaked_bytes < LEAST_LEAK_BYTES || sum->leaked_blocks < LEAST_LEAK_BLOCKS ||
            share_of(sum->leaked_bytes, whole->leaked_bytes) < LEAST_SHARE_OF_LEAKS ||
            share_of(sum->leaked_bytes, whole->peak_bytes) < LEAST_SHARE_OF_PEAK)
            continue;
        /* A pool of mappings that is never given back is how most runtimes keep their own heap. */
        if (group->kind == STORE_HEAP_MAPPING)
            return;
        g_autofree char *place = heap_owner_describe(inquiry->result, group->owner);
        inquiry_add(inquiry, (Finding){.kind = "leak", .cost_ns = STORE_UNKNOWN, .view = "leaks"},
                    "Never freed: %s%s, in %s of the %s blocks made in %s.", about(inquiry->result),
                    units_bytes(sum->leaked_bytes).text, units_count(sum->leaked_blocks).text,
                    units_count(sum->allocations).text, place);
        return;
    }
}

/* The least that the process held in each part of its life: what it frees again is no growth. */
static void find_floors(const GArray *levels, const StoreProcess *process, int64_t part_ns,
                        int64_t floors[GROWTH_PARTS])
{
    int64_t held = 0;
    for (unsigned part = 0, i = 0; part < GROWTH_PARTS; part++) {
        floors[part] = held;
        for (; i < levels->len; i++) {
            const StoreHeapLevel *level = &g_array_index(levels, StoreHeapLevel, i);
            if (level->time_ns - process->start_ns >= (part + 1) * part_ns)
                break;
            held = level->process_id == process->id ? heap_level_bytes(level) : held;
            floors[part] = MIN(floors[part], held);
        }
    }
}

static void find_growth(const Inquiry *inquiry, const GArray *levels, const GArray *by_loss)
{
    const Result *result = inquiry->result;
    const StoreHeap *heap = heap_census(inquiry->selection).largest;
    StoreProcess process = result->processes[heap->process_id];
    process.id = heap->process_id;
    int64_t life_ns =
        (process.end_ns < 0 ? inquiry->elapsed_ns : process.end_ns) - process.start_ns;
    bool was_cut_short = heap->end == STORE_HEAP_KILLED || heap->end == STORE_HEAP_RUNNING;
    if (life_ns < (was_cut_short ? LEAST_LIFE_NS : LEAST_LIFE_TO_EXIT_NS))
        return;
    /* The first part has the start-up. */
    int64_t floors[GROWTH_PARTS], part_ns = life_ns / GROWTH_PARTS, steps = GROWTH_PARTS - 2;
    find_floors(levels, &process, part_ns, floors);
    int64_t growth = floors[GROWTH_PARTS - 1] - floors[1];
    for (int part = 2; part < GROWTH_PARTS; part++)
        if ((double)(floors[part] - floors[part - 1]) < LEAST_STEP * (double)growth / (double)steps)
            return;
    if (growth < LEAST_GROWTH_BYTES)
        return;
    const HeapGroup *top = heap_group_at(by_loss, 0);
    g_autofree char *place = heap_owner_describe(result, top->owner);
    double per_second = (double)growth / (double)(steps * part_ns) * 1e9;
    inquiry_add(inquiry,
                (Finding){.kind = "heap-growth", .cost_ns = STORE_UNKNOWN, .view = "leaks"},
                "The heap of %s grew steadily, by %s%s a second, to %s. The most that was left at "
                "the end, %s, was made in %s.",
                process.name, about(result), units_bytes((int64_t)MIN(per_second, 9e18)).text,
                units_bytes(heap->peak_bytes).text,
                units_bytes(top->sum.leaked_bytes + top->sum.held_bytes).text, place);
}

static void find_churn(const Inquiry *inquiry)
{
    const Result *result = inquiry->result;
    g_autofree Spender *spenders = own_cost_spenders(result);
    g_autofree HeapOwner *owners = heap_owners(result);
    g_autofree int64_t *by_function = g_new0(int64_t, result->function_count);
    int64_t allocator_ns = 0, program_ns = 0;
    for (uint32_t id = 1; id < result->stack_count; id++) {
        int64_t ns = inquiry->selection->by_stack[id].amount;
        program_ns += spenders[id] == SPENDER_DWELL ? 0 : ns;
        if (spenders[id] == SPENDER_ALLOCATOR) {
            allocator_ns += ns;
            by_function[result->frames[owners[id].frame].function_id] += ns;
        }
    }
    if (!is_notable(allocator_ns, LEAST_ALLOCATOR_SHARE, program_ns))
        return;
    g_autoptr(GArray) groups =
        heap_groups_new(inquiry->selection, HEAP_BY_FUNCTION, MEASURE_ALLOCATIONS);
    const HeapGroup *top = heap_group_at(groups, 0);
    if (top->sum.allocations < LEAST_ALLOCATIONS)
        return;
    bool is_churn = share_of(top->sum.short_lived, top->sum.allocations) >= LEAST_SHORT_LIVED_SHARE;
    g_autofree char *place = heap_owner_describe(result, (HeapOwner){top->owner.frame});
    g_autofree char *remedy =
        is_churn ? g_strdup_printf(", and %s of them are freed at once: reuse one buffer",
                                   percent_of(top->sum.short_lived, top->sum.allocations).text)
                 : g_strdup(": allocate in larger pieces");
    inquiry_add(
        inquiry,
        (Finding){
            .kind = is_churn ? "churn" : "allocator", .cost_ns = allocator_ns, .view = "heap"},
        "The allocator takes %s of the program's CPU time (%s), %s of that for %s. It makes %s%s "
        "allocations%s.",
        percent_of(allocator_ns, program_ns).text, units_time(allocator_ns).text,
        percent_of(by_function[result->frames[top->owner.frame].function_id], allocator_ns).text,
        place, about(result), units_count(top->sum.allocations).text, remedy);
}

bool find_heap_faults(const Inquiry *inquiry, GError **error)
{
    const Result *result = inquiry->result;
    if (result->heap_site_count <= 1 || result->heap_count <= 1)
        return true;
    g_autoptr(GArray) levels = heap_levels_read(inquiry->selection, error);
    if (!levels)
        return false;
    g_autoptr(GArray) by_loss = heap_groups_new(inquiry->selection, HEAP_BY_STACK, MEASURE_LEAKED);
    HeapSum whole = heap_sum_kept(inquiry->selection);
    /* Memory that is all given back in the end was only the program's work. */
    if (whole.leaked_bytes + whole.held_bytes >= LEAST_GROWTH_BYTES)
        find_growth(inquiry, levels, by_loss);
    if (!inquiry_has(inquiry, "heap-growth"))
        find_leak(inquiry, by_loss, &whole);
    find_churn(inquiry);
    return true;
}
