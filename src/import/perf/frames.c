#include "import/perf/frames.h"

#include "import/perf/thread_roots.h"
#include "unwind/unwind32.h"

enum {
    CHAIN_LIMIT = UINT16_MAX / 8 + 2, /* more than a record holds */
};

struct PerfFrames {
    const Modules *modules;
    RecordedKernel *kernel;
    ThreadRoots *roots;
    AddressSpace *space;
    RuleCache rules;
    Unwinder unwinder;
    CodeLocation user[UNWIND_FRAME_LIMIT + CHAIN_LIMIT];
    CodeLocation in_kernel[CHAIN_LIMIT];
};

/* The two halves of the kernel's chain, innermost first. */
typedef struct {
    Span kernel, user;
} Chain;

typedef struct {
    UnwindResult unwound;
    bool hides_caller; /* the last frame does */
    bool skips_caller;
} Followed;

PerfFrames *perf_frames_new(const Modules *modules, RecordedKernel *kernel)
{
    PerfFrames *frames = g_new0(PerfFrames, 1);
    frames->modules = modules;
    frames->kernel = kernel;
    frames->roots = thread_roots_new(modules);
    frames->unwinder.cache = &frames->rules;
    frames->unwinder.find_module = address_space_find;
    return frames;
}

void perf_frames_free(PerfFrames *frames)
{
    thread_roots_free(frames->roots);
    g_free(frames);
}

static bool has_branch_stack_of_calls(const struct perf_event_attr *attr)
{
    return (attr->sample_type & PERF_SAMPLE_BRANCH_STACK) &&
           (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

const char *perf_call_graph(const struct perf_event_attr *attr)
{
    if ((attr->sample_type & PERF_SAMPLE_STACK_USER) && (attr->sample_type & PERF_SAMPLE_REGS_USER))
        return "dwarf";
    if (has_branch_stack_of_calls(attr))
        return "lbr";
    return attr->sample_type & PERF_SAMPLE_CALLCHAIN ? "fp" : "none";
}

/* A mark begins each part. Those of a guest or a hypervisor are left out. */
static Chain split_chain(Span all)
{
    Chain chain = {0};
    Span *part = NULL;
    for (Cursor cursor = {all}; cursor.rest.size > 0;) {
        uint64_t entry = cursor_unsigned(&cursor, 8);
        if (entry >= (uint64_t)PERF_CONTEXT_MAX) {
            part = entry == (uint64_t)PERF_CONTEXT_KERNEL ? &chain.kernel
                   : entry == (uint64_t)PERF_CONTEXT_USER ? &chain.user
                                                          : NULL;
            if (part)
                *part = (Span){cursor.rest.bytes};
        } else if (part) {
            part->size += 8;
        }
    }
    return chain;
}

/* A precise event knows its instruction better than the chain does. */
static size_t read_kernel_frames(PerfFrames *frames, uint64_t ip, Span chain)
{
    if (!recorded_kernel_has_names(frames->kernel))
        return 0;
    size_t count = 0;
    frames->in_kernel[count++] = recorded_kernel_locate(frames->kernel, ip);
    for (Cursor callers = cursor_from(chain, 8); callers.rest.size > 0;)
        frames->in_kernel[count++] =
            recorded_kernel_locate(frames->kernel, cursor_unsigned(&callers, 8) - 1);
    return count;
}

/* 0 for an address that is not code. */
static CodeLocation locate(const PerfFrames *frames, uint64_t address, UnwindModule *module)
{
    if (address - module->start >= module->end - module->start &&
        !address_space_find(frames->space, address, module))
        return 0;
    return location_make(module->id, address - (module->id ? module->bias : 0));
}

/* A 32-bit perf takes only the registers that its own programs have. */
static bool read_registers(const PerfFields *fields, Registers *out)
{
    uint64_t sampled[ARCH_REGISTER_COUNT] = {0};
    size_t count = 0;
    for (uint64_t left = ARCH_PERF_REGISTERS; left; left &= left - 1, count++)
        perf_fields_register(fields, (unsigned)__builtin_ctzll(left), &sampled[count]);
    arch_registers_from_perf(sampled, out);
    return out->value[ARCH_STACK_POINTER] != 0 && out->value[ARCH_PROGRAM_COUNTER] != 0;
}

static Rule rule_at(PerfFrames *frames, const UnwindModule *module, CodeLocation frame,
                    bool in_call)
{
    const ElfImage *image = modules_get(frames->modules, module->id)->file.image;
    if (!image || !elf_image_is_native(image))
        return (Rule){.kind = RULE_NONE};
    return rule_for(&frames->rules, module, location_address(frame), in_call,
                    &frames->unwinder.scratch);
}

/* On x86, a table counts from the frame pointer as soon as that is set. */
static bool lacks_frame_record(Rule rule)
{
    return rule.kind == RULE_STACK_POINTER &&
           (rule.frame_pointer_slot == 0 || !(ARCH_HAS_LINK_REGISTER || rule.scanned));
}

/* Appends return addresses, each `stride` bytes from the last, as far as they are code and the root
 * is not reached. Beyond a function without a frame pointer, the kernel may have followed anything.
 */
static void follow(PerfFrames *frames, Span addresses, size_t stride, Followed *so_far)
{
    UnwindResult *unwound = &so_far->unwound;
    UnwindModule module = {0};
    bool is_call = stride == sizeof(struct perf_branch_entry); /* and not what follows it */
    for (Cursor list = {addresses}; list.rest.size > 0 && unwound->end != UNWIND_COMPLETE;) {
        Cursor entry = cursor_split(&list, stride);
        bool in_call = unwound->count > 0;
        uint64_t address = arch_plain_address(cursor_unsigned(&entry, 8)) - (in_call && !is_call);
        CodeLocation frame = locate(frames, address, &module);
        if (!frame)
            return;
        CodeLocation callee = in_call ? frames->user[unwound->count - 1] : 0;
        frames->user[unwound->count++] = frame;
        Rule rule = rule_at(frames, &module, frame, in_call && !is_call);
        if (rule.kind == RULE_ROOT || rule.kind == RULE_FIBER_ROOT ||
            thread_roots_hold(frames->roots, frame, callee))
            unwound->end = UNWIND_COMPLETE;
        so_far->skips_caller |= so_far->hides_caller && !is_call;
        so_far->hides_caller = lacks_frame_record(rule);
    }
}

/* The chain has some of the frames that were unwound, in their order. If it has the last of them,
 * returns the part beyond. */
static Span chain_beyond(const PerfFrames *frames, size_t count, Span chain)
{
    Cursor callers = cursor_from(chain, 8);
    UnwindModule module = {0};
    bool is_met = false;
    for (size_t i = 1; i < count; i++) {
        Cursor next = callers;
        is_met = locate(frames, cursor_unsigned(&next, 8) - 1, &module) == frames->user[i];
        callers = is_met ? next : callers;
    }
    return is_met ? callers.rest : (Span){0};
}

static Followed read_user_frames(PerfFrames *frames, const PerfFields *fields, Span chain,
                                 bool is_in_user_code)
{
    Followed followed = {{0, UNWIND_NO_RULE}};
    UnwindResult *unwound = &followed.unwound;
    Registers registers;
    bool has_registers = read_registers(fields, &registers);
    if (has_registers && (fields->event->attr.sample_type & PERF_SAMPLE_STACK_USER)) {
        StackReader stack = {fields->stack.bytes, registers.value[ARCH_STACK_POINTER],
                             fields->stack.size};
        frames->unwinder.context = frames->space;
        *unwound =
            (fields->register_abi == PERF_SAMPLE_REGS_ABI_32 ? unwind_stack_32 : unwind_stack)(
                &frames->unwinder, &registers, &stack, frames->user, UNWIND_FRAME_LIMIT);
        if (unwound->end != UNWIND_COMPLETE)
            follow(frames, chain_beyond(frames, unwound->count, chain), 8, &followed);
        return followed;
    }
    Span ip = {(const uint8_t *)&fields->ip, is_in_user_code ? sizeof fields->ip : 0};
    follow(frames, chain.size > 0 ? (Span){chain.bytes, 8} : ip, 8, &followed);
    if (unwound->count == 0)
        return followed;
    if (has_branch_stack_of_calls(&fields->event->attr))
        follow(frames, fields->branches, sizeof(struct perf_branch_entry), &followed);
    else
        follow(frames, cursor_from(chain, 8).rest, 8, &followed);
    return followed;
}

bool perf_frames_read(PerfFrames *frames, AddressSpace *space, uint16_t misc,
                      const PerfFields *fields, Sample *sample)
{
    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    Chain chain = split_chain(fields->chain);
    frames->space = space;
    Followed followed = read_user_frames(frames, fields, chain.user, mode == PERF_RECORD_MISC_USER);
    UnwindModule module = {0};
    if (mode == PERF_RECORD_MISC_USER && followed.unwound.count > 0 && fields->ip)
        frames->user[0] = locate(frames, fields->ip, &module) ?: frames->user[0];

    sample->in_kernel = mode == PERF_RECORD_MISC_KERNEL;
    bool lacks_callers = g_str_equal(perf_call_graph(&fields->event->attr), "none");
    bool is_elsewhere =
        !sample->in_kernel && (mode != PERF_RECORD_MISC_USER || followed.unwound.count == 0);
    if (is_elsewhere || (sample->in_kernel && lacks_callers)) {
        frames->user[0] = location_make(MODULE_NO_STACK, 0);
        followed = (Followed){{1, UNWIND_NO_RULE}};
    }
    sample->frames = frames->user;
    sample->unwound = followed.unwound;
    sample->kernel_frames = frames->in_kernel;
    sample->kernel_frame_count =
        sample->in_kernel ? read_kernel_frames(frames, fields->ip, chain.kernel) : 0;
    return followed.skips_caller;
}
