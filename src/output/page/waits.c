/* Every wait, and the critical path through them. What takes judgement, such as whose frame a wait
 * belongs to and whether it is idle, is settled here, so the viewer has only to add up. */
#include "analysis/waits/path_walk.h"
#include "analysis/waits/waiting.h"
#include "output/page/parts.h"
#include "store/wait_totals.h"

/* A site is what the waits of one total have in common. */
typedef struct {
    const Page *page;
    Idleness *idleness;
    WaitTotals *numbers; /* of the sites, each in its `count` */
    json_t *reasons;     /* by site */
    PageTable *sites, *waits, *path;
} Tables;

static void add_objects(Page *page)
{
    const Result *result = page->result;
    json_t *objects = json_array();
    for (uint32_t id = 0; id < result->object_count; id++) {
        const StoreObject *object = &result->objects[id];
        g_autofree char *name = object_display_name(result, id);
        json_t *value =
            json_pack("{so so sb}", "name", page_text(name), "kind", page_text(object->kind ?: ""),
                      "isForThreads", object_is_for_threads(object));
        if (g_strcmp0(object->kind, "omp-barrier") == 0)
            json_object_set_new(value, "region",
                                json_pack("{si sI sI sI}", "frame",
                                          caller_frame(result, object->origin_stack_id), "runs",
                                          (json_int_t)object->runs, "elapsedNs",
                                          (json_int_t)object->elapsed_ns, "threadNs",
                                          (json_int_t)object->thread_ns));
        json_array_append_new(objects, value);
    }
    page_put(page, "objects", objects);
}

static int64_t site_of(Tables *tables, const StoreWait *wait)
{
    ResultWaitTotal site = wait_total_of(wait);
    const ResultWaitTotal *known = g_hash_table_lookup(tables->numbers, &site);
    if (known)
        return known->count;
    site.count = g_hash_table_size(tables->numbers);
    wait_totals_add(tables->numbers, &site);

    const Page *page = tables->page;
    json_array_append_new(tables->reasons, page_text(site.reason));
    PAGE_ROW(tables->sites, site.thread_id, page->stack_ids[site.stack_id],
             waiting_frame(page->result, site.stack_id, site.object_id), site.object_id,
             page->stack_ids[site.holder_stack_id],
             waiting_frame(page->result, site.holder_stack_id, site.object_id),
             site.joined_thread_id,
             wait_is_idle(tables->idleness, site.thread_id, site.stack_id, site.reason));
    return site.count;
}

static void add_wait(const StoreWait *wait, void *context)
{
    Tables *tables = context;
    PAGE_ROW(tables->waits, site_of(tables, wait), wait->end_ns, wait->end_ns - wait->start_ns,
             wait->wait_ns, wait->count, wait->unfinished, wait->holder_thread_id,
             wait->waker_thread_id, wait->waker_thread_id ? wait->end_ns - wait->woken_ns : 0);
}

static void add_segment(const PathSegment *segment, void *context)
{
    const Tables *tables = context;
    PAGE_ROW(tables->path, segment->end_ns, segment->end_ns - segment->start_ns, segment->thread_id,
             segment->class, tables->page->stack_ids[segment->stack_id],
             caller_frame(tables->page->result, segment->stack_id));
}

bool page_add_waits(Page *page, GError **error)
{
    const Result *result = page->result;
    add_objects(page);
    g_autoptr(Idleness) idleness = idleness_new(result);
    g_autoptr(WaitTotals) numbers = wait_totals_new();
    Tables tables = {
        page,
        idleness,
        numbers,
        json_array(),
        page_table(page, "sites", "thread stack frame object holderStack holderFrame joined idle"),
        page_table(page, "waits", "site +end length ns count unfinished holder waker handOver"),
        page_table(page, "path", "+end length thread kind stack frame"),
    };
    page_put(page, "siteReasons", tables.reasons);
    bool has_path = result_has_analysis(result, "threading") && result->run.wait_source;
    return result_visit_waits(result, 0, FILTER_NO_END, add_wait, &tables, error) &&
           (!has_path || path_walk(result, add_segment, &tables, error));
}
