#include "analysis/heap/sites.h"

#include <math.h>
#include <string.h>

#include "analysis/callers.h"
#include "analysis/languages.h"

#define SCORE_OF_95_PERCENT 1.96

static const char *const allocator_modules[] = {"libjemalloc.", "libtcmalloc", "libmimalloc",
                                                "libtbbmalloc", NULL};
/* Names that a language reserves for its allocator, in whatever module. */
static const char *const allocator_prefixes[] = {
    "operator new",   "operator delete", "__rust_alloc",
    "__rust_realloc", "__rust_dealloc",  "__rdl_",
    "__rg_",          "__rustc::",       NULL};
static const char *const c_entries[] = {"malloc",         "calloc", "realloc",  "reallocarray",
                                        "free",           "cfree",  "memalign", "aligned_alloc",
                                        "posix_memalign", "valloc", "pvalloc",  NULL};
/* Rust's standard HashMap is this crate. */
static const char *const container_scopes[] = {"hashbrown::", "<hashbrown::", NULL};

static const char *after_prefix(const char *text, const char *prefix)
{
    return g_str_has_prefix(text, prefix) ? text + strlen(prefix) : text;
}

bool frame_is_allocator(const Result *result, uint32_t frame)
{
    const ResultFunction *function = &result->functions[result->frames[frame].function_id];
    const char *entry = after_prefix(after_prefix(function->name, "__GI_"), "__libc_");
    return starts_with_any(result->modules[function->module_id].name, allocator_modules) ||
           starts_with_any(function->name, allocator_prefixes) || g_strv_contains(c_entries, entry);
}

bool frame_can_own_heap(const Result *result, uint32_t frame)
{
    const char *name = result->functions[result->frames[frame].function_id].name;
    return !frame_is_library(result, frame) && !frame_is_allocator(result, frame) &&
           !starts_with_any(name, container_scopes) && !g_str_equal(name, "_start") &&
           !g_str_equal(name, STORE_TRUNCATED) && !g_str_equal(name, STORE_PROBE);
}

/* The innermost that can own memory and is no runtime's, or 0. */
static uint32_t frame_outside_runtime(const Result *result, uint32_t location_id)
{
    ResultLocation location = result->locations[location_id];
    for (uint32_t at = location.last_frame; at >= location.first_frame; at--)
        if (frame_can_own_heap(result, at) && frame_author(result, at) != AUTHOR_RUNTIME)
            return at;
    return 0;
}

/* What a runtime allocates for managed code is that code's. */
static void hand_to_managed_code(const Result *result, HeapOwner *owners)
{
    g_autofree uint32_t *frames = g_new0(uint32_t, result->location_count);
    g_autofree bool *is_managed = g_new0(bool, result->location_count);
    for (uint32_t id = 1; id < result->location_count; id++) {
        frames[id] = frame_outside_runtime(result, id);
        is_managed[id] = frames[id] && frame_author(result, frames[id]) == AUTHOR_MANAGED;
    }
    g_autofree HeapOwner *managed = g_new0(HeapOwner, result->stack_count);
    for (uint32_t id = 1; id < result->stack_count; id++) {
        uint32_t location_id = result->stacks[id].location_id;
        if (!frames[location_id])
            managed[id] = managed[result->stacks[id].parent_id];
        else if (is_managed[location_id])
            managed[id] = (HeapOwner){frames[location_id], id};
        if (managed[id].frame)
            owners[id] = managed[id];
    }
}

HeapOwner *heap_owners(const Result *result)
{
    g_autofree uint32_t *own_frames = g_new0(uint32_t, result->location_count);
    for (uint32_t id = 1; id < result->location_count; id++) {
        ResultLocation location = result->locations[id];
        for (uint32_t at = location.last_frame; at >= location.first_frame && !own_frames[id]; at--)
            own_frames[id] = frame_can_own_heap(result, at) ? at : 0;
    }
    HeapOwner *owners = g_new0(HeapOwner, result->stack_count);
    for (uint32_t id = 1; id < result->stack_count; id++) {
        uint32_t frame = own_frames[result->stacks[id].location_id];
        owners[id] = frame ? (HeapOwner){frame, id} : owners[result->stacks[id].parent_id];
    }
    hand_to_managed_code(result, owners);
    for (uint32_t id = 1; id < result->stack_count; id++)
        if (!owners[id].frame)
            owners[id] = (HeapOwner){result_leaf_frame(result, id), id};
    return owners;
}

void heap_sum_add(HeapSum *sum, const HeapSum *more)
{
    sum->allocations += more->allocations;
    sum->allocated_bytes += more->allocated_bytes;
    sum->peak_bytes += more->peak_bytes;
    sum->short_lived += more->short_lived;
    sum->leaked_blocks += more->leaked_blocks;
    sum->leaked_bytes += more->leaked_bytes;
    sum->held_blocks += more->held_blocks;
    sum->held_bytes += more->held_bytes;
    sum->runtime_bytes += more->runtime_bytes;
    sum->replaced_bytes += more->replaced_bytes;
    for (Measure measure = MEASURE_ALLOCATIONS; measure < MEASURES; measure++)
        sum->variances[measure] += more->variances[measure];
}

int64_t heap_amount(const HeapSum *sum, Measure measure)
{
    const int64_t amounts[MEASURES] = {
        [MEASURE_ALLOCATIONS] = sum->allocations, [MEASURE_ALLOCATED] = sum->allocated_bytes,
        [MEASURE_PEAK] = sum->peak_bytes,         [MEASURE_LEAKED] = sum->leaked_bytes,
        [MEASURE_SHORT_LIVED] = sum->short_lived,
    };
    return amounts[measure];
}

double heap_error(const Result *result, const HeapSum *sum, Measure measure)
{
    int64_t amount = heap_amount(sum, measure);
    if (!heap_is_estimated(result) || amount == 0)
        return NAN;
    return SCORE_OF_95_PERCENT * sqrt(sum->variances[measure]) / (double)amount;
}

/* A block is sampled with the chance p = 1 - exp(-size / distance) and then counts 1 / p times, so
 * it adds (1 - p) / p to the variance of a count. All blocks are taken to have the mean size. */
static void estimate_variances(const Result *result, const StoreHeapSite *site, HeapSum *sum)
{
    if (!heap_is_estimated(result) || site->kind == STORE_HEAP_MAPPING || site->allocations == 0)
        return;
    double size = fmax((double)site->allocated_bytes / (double)site->allocations, 1);
    double per_block = 1 / expm1(size / (double)result->run.heap_sample_bytes);
    for (Measure measure = MEASURE_ALLOCATIONS; measure < MEASURES; measure++)
        sum->variances[measure] = (double)heap_amount(sum, measure) * per_block *
                                  (measure_facts(measure)->unit == UNIT_BYTES ? size : 1);
}

static HeapSum sum_of(const Result *result, const StoreHeapSite *site, StoreHeapEnd end)
{
    HeapSum sum = {site->allocations, site->allocated_bytes, site->peak_bytes, site->short_lived};
    if (site->is_runtime) {
        sum.runtime_bytes = site->live_bytes;
    } else if (end == STORE_HEAP_REPLACED) {
        sum.replaced_bytes = site->live_bytes;
    } else if (end == STORE_HEAP_EXITED) {
        sum.leaked_blocks = site->live_blocks;
        sum.leaked_bytes = site->live_bytes;
    } else {
        sum.held_blocks = site->live_blocks;
        sum.held_bytes = site->live_bytes;
    }
    estimate_variances(result, site, &sum);
    return sum;
}

void heap_visit_sites(const Selection *selection, bool filtered, HeapSiteVisitor *visit,
                      void *context)
{
    const Result *result = selection->result;
    g_autofree StoreHeapEnd *ends = g_new0(StoreHeapEnd, result->process_count);
    for (uint32_t i = 1; i < result->heap_count; i++)
        ends[result->heaps[i].process_id] = result->heaps[i].end;
    for (uint32_t i = 1; i < result->heap_site_count; i++) {
        const StoreHeapSite *site = &result->heap_sites[i];
        if (filtered && !(selection_admits_process(selection, site->process_id) &&
                          selection_admits_stack(selection, site->stack_id)))
            continue;
        HeapSum sum = sum_of(result, site, ends[site->process_id]);
        visit(site, &sum, context);
    }
}

static void add_to_sum(G_GNUC_UNUSED const StoreHeapSite *site, const HeapSum *sum, void *total)
{
    heap_sum_add(total, sum);
}

HeapSum heap_sum_kept(const Selection *selection)
{
    HeapSum total = {0};
    heap_visit_sites(selection, true, add_to_sum, &total);
    return total;
}
