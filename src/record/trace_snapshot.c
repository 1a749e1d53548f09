#include "record/trace_snapshot.h"

#include "record/procfs.h"

/* Not 0, which would pass for the end of a chain of frames. */
#define UNKNOWN_FRAME_POINTER 1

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

UnwindResult trace_snapshot_unwind(const ThreadSnapshot *snapshot, KernelRecords *records,
                                   Process *process)
{
    records->unwinder.context = process->space;
    return unwind_with(snapshot, records, UNKNOWN_FRAME_POINTER);
}
