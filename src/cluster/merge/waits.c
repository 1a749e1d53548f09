/* Threads' waits and I/O, and their objects. */
#include "cluster/merge/merging.h"
#include "cluster/merge/numbering.h"

/* A path is taken to name the same file on every node. All else belongs to one node. */
static void unify_objects(Merge *merge)
{
    g_autoptr(Numbering) objects = numbering_new();
    FOR_EACH_PART (part, merge) {
        part->object_ids = g_new0(uint32_t, part->result->object_count);
        for (uint32_t index = 1; index < part->result->object_count; index++) {
            StoreObject object = part->result->objects[index];
            bool is_shared = g_str_equal(object.kind, "file") && object.name;
            RowKey key = is_shared ? (RowKey){.text = object.name} : (RowKey){part->node.id, index};
            uint32_t last_id = numbering_last_id(objects);
            object.id = part->object_ids[index] = numbering_add(objects, key, (Exemplar){part});
            object.process_id = merged_id(part->process_base, object.process_id);
            object.origin_stack_id = part->stack_ids[object.origin_stack_id];
            if (object.id > last_id)
                store_writer_put_object(merge->writer, &object);
        }
    }
}

/* One that was in progress comes as an unfinished one, and stays that. */
static void copy_wait(const StoreWait *own, void *context)
{
    const Copy *copy = context;
    const MergePart *part = copy->part;
    StoreWait wait = *own;
    wait.start_ns = merged_time(part, own->start_ns);
    wait.end_ns = merged_time(part, own->end_ns);
    wait.woken_ns = own->woken_ns ? merged_time(part, own->woken_ns) : 0;
    wait.thread_id = merged_id(part->thread_base, own->thread_id);
    wait.holder_thread_id = merged_id(part->thread_base, own->holder_thread_id);
    wait.waker_thread_id = merged_id(part->thread_base, own->waker_thread_id);
    wait.stack_id = part->stack_ids[own->stack_id];
    wait.holder_stack_id = part->stack_ids[own->holder_stack_id];
    wait.object_id = part->object_ids[own->object_id];
    store_writer_add_waits(copy->writer, &wait, 1);
}

static void copy_io(const StoreIo *own, void *context)
{
    const Copy *copy = context;
    StoreIo io = *own;
    io.time_ns = merged_time(copy->part, own->time_ns);
    io.thread_id = merged_id(copy->part->thread_base, own->thread_id);
    io.stack_id = copy->part->stack_ids[own->stack_id];
    io.object_id = copy->part->object_ids[own->object_id];
    store_writer_add_io(copy->writer, &io, 1);
}

bool merge_waits_and_io(Merge *merge, GError **error)
{
    unify_objects(merge);
    FOR_EACH_PART (part, merge) {
        const Result *result = part->result;
        Copy copy = {merge->writer, part};
        if (result->wait_total_count > 1 &&
            !result_visit_waits(result, 0, part_horizon(part), copy_wait, &copy, error))
            return false;
        if (result->io_total_count > 1 &&
            !result_visit_io(result, 0, part_horizon(part), copy_io, &copy, error))
            return false;
    }
    return true;
}
