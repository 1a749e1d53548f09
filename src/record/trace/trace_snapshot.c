#include "record/trace/trace_snapshot.h"

#include "record/procfs.h"

/* Not 0, which would pass for the end of a chain of frames. */
#define UNKNOWN_FRAME_POINTER 1

#define SEARCHED_BYTES (16U << 10)

bool trace_snapshot_take(ThreadSnapshot *snapshot, pid_t tid)
{
    g_autofree char *line = procfs_read(NULL, "/proc/%d/syscall", tid);
    g_auto(GStrv) words = g_strsplit(line ?: "", " ", -1);
    if (g_strv_length(words) != 1 + SYSTEM_CALL_ARGUMENTS + 2)
        return false;
    char **word = words;
    snapshot->call.number = g_ascii_strtoll(*word++, NULL, 10);
    for (int i = 0; i < SYSTEM_CALL_ARGUMENTS; i++)
        snapshot->call.arguments[i] = g_ascii_strtoull(*word++, NULL, 16);
    snapshot->stack_pointer = g_ascii_strtoull(*word++, NULL, 16);
    snapshot->program_counter = g_ascii_strtoull(*word, NULL, 16);
    snapshot->stack_size =
        procfs_read_memory(tid, snapshot->stack_pointer, snapshot->stack, sizeof snapshot->stack);
    return true;
}

static UnwindResult unwind_with(const ThreadSnapshot *snapshot, KernelRecords *records,
                                uint64_t frame_pointer)
{
    Registers registers = {0};
    registers.value[ARCH_STACK_POINTER] = snapshot->stack_pointer;
    registers.value[ARCH_PROGRAM_COUNTER] = snapshot->program_counter;
    registers.value[ARCH_FRAME_POINTER] = frame_pointer;
    StackReader stack = {snapshot->stack, snapshot->stack_pointer, snapshot->stack_size};
    return unwind_stack(&records->unwinder, &registers, &stack, records->frames,
                        UNWIND_FRAME_LIMIT);
}

static bool returns_from(Process *process, uint64_t address, CodeLocation function)
{
    UnwindModule module;
    int64_t distance = 0;
    if (!address_space_find(process->space, address, &module))
        return false;
    address -= module.bias;
    return span_holds(module.code, address) &&
           arch_direct_call_distance(module.code.bytes, address - module.code.address, &distance) &&
           location_make(module.id, address + (uint64_t)distance) == function;
}

/* /proc does not show the frame pointer, so a walk stops at the first function that depends on it.
 * It points just below that function's return address, which the call before it gives away. */
static uint64_t find_frame_pointer(const ThreadSnapshot *snapshot, const Modules *modules,
                                   Process *process, CodeLocation stuck_at)
{
    const Module *module = modules_get(modules, location_module(stuck_at));
    if (!module->file.image)
        return UNKNOWN_FRAME_POINTER;
    CodeLocation function =
        location_make(module->id, module_function_start(module, location_address(stuck_at)));
    Span searched = {snapshot->stack, MIN(snapshot->stack_size, SEARCHED_BYTES),
                     snapshot->stack_pointer};
    for (Cursor words = cursor_from(searched, sizeof(uint64_t)); words.rest.size > 0;) {
        uint64_t below = words.rest.address - sizeof(uint64_t);
        if (returns_from(process, arch_plain_address(cursor_unsigned(&words, sizeof(uint64_t))),
                         function))
            return below;
    }
    return UNKNOWN_FRAME_POINTER;
}

UnwindResult trace_snapshot_unwind(const ThreadSnapshot *snapshot, KernelRecords *records,
                                   Process *process)
{
    kernel_records_turn_to(records, process);
    UnwindResult plain = unwind_with(snapshot, records, UNKNOWN_FRAME_POINTER);
    if (plain.end == UNWIND_COMPLETE || plain.count == 0)
        return plain;
    uint64_t frame_pointer = find_frame_pointer(snapshot, records->tasks->profile->modules, process,
                                                records->frames[plain.count - 1]);
    UnwindResult further = unwind_with(snapshot, records, frame_pointer);
    return further.end == UNWIND_COMPLETE ? further
                                          : unwind_with(snapshot, records, UNKNOWN_FRAME_POINTER);
}
