#include "record/ptrace/live_stack.h"

#include "record/procfs.h"
#include "unwind/unwind32.h"

enum {
    WINDOW_SIZE = 8192,
    WINDOW_ALIGNMENT = 256,
};

/* The reader's bytes are a window, which moves to wherever the walk goes. */
struct LiveStack {
    StackReader reader;
    pid_t tid;
    size_t word_size;
    uint8_t window[WINDOW_SIZE];
    RuleCache rules;
    Unwinder unwinder;
    CodeLocation frames[UNWIND_FRAME_LIMIT];
};

static bool move_window(StackReader *reader, uint64_t address, uint64_t *word)
{
    LiveStack *stack = (LiveStack *)reader;
    reader->start = address & -(uint64_t)WINDOW_ALIGNMENT;
    reader->size = procfs_read_memory(stack->tid, reader->start, stack->window, WINDOW_SIZE);
    uint64_t offset = address - reader->start;
    if (offset + stack->word_size > reader->size)
        return false;
    *word = 0;
    memcpy(word, stack->window + offset, stack->word_size);
    return true;
}

LiveStack *live_stack_new(void)
{
    LiveStack *stack = g_new0(LiveStack, 1);
    stack->unwinder.cache = &stack->rules;
    stack->unwinder.find_module = address_space_find;
    return stack;
}

UnwindResult live_stack_unwind(LiveStack *stack, const Thread *thread, const Stop *stop,
                               CodeLocation **frames)
{
    stack->reader = (StackReader){.bytes = stack->window, .read_elsewhere = move_window};
    stack->tid = thread->id.id;
    stack->word_size = stop->is_32_bit ? sizeof(uint32_t) : sizeof(uint64_t);
    stack->unwinder.context = thread->process->space;
    stack->unwinder.interpreter = jit_process_interpreter(thread->process->jit);
    code_pages_read_through(address_space_pages(thread->process->space), stack->tid);
    *frames = stack->frames;
    return (stop->is_32_bit ? unwind_stack_32 : unwind_stack)(
        &stack->unwinder, &stop->registers, &stack->reader, stack->frames, UNWIND_FRAME_LIMIT);
}
