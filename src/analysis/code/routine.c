#include "analysis/code/passes.h"

static int holds_address(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const StoreInstruction *instruction = element;
    return address < instruction->address ? -1
                                          : address - instruction->address >= instruction->size;
}

uint32_t code_instruction_at(const CodeRoutine *routine, uint64_t address)
{
    const StoreInstruction *found =
        bsearch(&address, routine->instructions, routine->count, sizeof *found, holds_address);
    return found ? (uint32_t)(found - routine->instructions) : CODE_NONE;
}

static void find_targets(CodeRoutine *routine)
{
    for (uint32_t i = 0; i < routine->count; i++) {
        const StoreInstruction *instruction = &routine->instructions[i];
        bool jumps = instruction->flow == STORE_FLOW_BRANCH || instruction->flow == STORE_FLOW_JUMP;
        routine->facts[i].target = jumps && instruction->target
                                       ? code_instruction_at(routine, instruction->target)
                                       : CODE_NONE;
    }
}

static GPtrArray *list_members(const CodeRoutine *routine, const Flow *flow)
{
    GPtrArray *members = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (uint32_t id = 0; id < routine->loop_count; id++)
        g_ptr_array_add(members, g_array_new(false, false, sizeof(uint32_t)));
    for (uint32_t i = routine->count; i-- > 0;)
        g_array_append_val(members->pdata[routine->facts[flow->postorder[i]].loop],
                           flow->postorder[i]);
    return members;
}

CodeRoutine *code_routine_new(const StoreRoutine *stored, CodeListing *listing, const GArray *hits)
{
    CodeRoutine *routine = g_new(CodeRoutine, 1);
    *routine = (CodeRoutine){
        .stored = stored,
        .listing = listing,
        .instructions = (const StoreInstruction *)listing->instructions->data,
        .facts = g_new0(CodeFacts, listing->instructions->len),
        .count = listing->instructions->len,
    };
    g_autofree int64_t *samples = g_new0(int64_t, routine->count);
    for (unsigned i = 0; i < hits->len; i++) {
        const CodeHits *place = &g_array_index(hits, CodeHits, i);
        samples[code_instruction_at(routine, place->address)] += place->samples;
    }
    find_targets(routine);
    g_autoptr(Flow) flow = flow_new(routine);
    nest_find_loops(routine, flow);
    g_autoptr(GPtrArray) members = list_members(routine, flow);
    access_trace(routine, (GArray *const *)members->pdata);
    nest_describe_loops(routine, (GArray *const *)members->pdata);
    blame_assign(routine, flow, samples);
    return routine;
}

void code_routine_free(CodeRoutine *routine)
{
    code_listing_free(routine->listing);
    g_free(routine->facts);
    g_free(routine->loops);
    g_free(routine);
}

CodeBlame code_blame(const CodeRoutine *routine, uint32_t instruction, bool skids)
{
    const CodeFacts *facts = &routine->facts[instruction];
    if (skids)
        return facts->skid;
    uint8_t width = facts->class == CODE_FLOAT ? routine->instructions[instruction].width : 0;
    /* Scalar code copies, clears and masks whole registers. */
    if (width == STORE_WIDTH_128 &&
        (routine->instructions[instruction].traits & STORE_ONLY_MOVES) &&
        routine->loops[facts->loop].width == STORE_WIDTH_SCALAR)
        width = STORE_WIDTH_SCALAR;
    return (CodeBlame){instruction, facts->class, width};
}

CodeBlame code_blame_at(const CodeRoutine *routine, uint64_t address, bool skids)
{
    uint32_t index = code_instruction_at(routine, address);
    return code_blame(routine, index, skids && routine->instructions[index].address == address);
}

uint32_t code_caller_at(const CodeRoutine *routine, uint64_t address)
{
    uint32_t index = code_instruction_at(routine, address);
    /* The kernel returns to after a system call, but to the very instruction that faulted. */
    bool follows_system_call = index != CODE_NONE && index > 0 &&
                               routine->instructions[index].address == address &&
                               (routine->instructions[index - 1].traits & STORE_ENTERS_KERNEL);
    return index - follows_system_call;
}

ResultFrame code_place_of(const CodeRoutine *routine, uint32_t instruction)
{
    uint32_t origin = routine->instructions[instruction].origin;
    return origin ? code_origin(routine, origin)->frame
                  : (ResultFrame){.function_id = routine->stored->function_id};
}

const char *code_class_name(CodeClass class)
{
    static const char *const names[CODE_CLASSES] = {"memory", "float", "integer", "branch",
                                                    "other"};
    return names[class];
}

const char *code_width_name(StoreWidth width)
{
    static const char *const names[STORE_WIDTHS] = {NULL,  "x87", "scalar",  "128",
                                                    "256", "512", "scalable"};
    return names[width];
}

const char *code_access_name(CodeAccess access)
{
    static const char *const names[] = {
        [ACCESS_STEADY] = "steady",   [ACCESS_SEQUENTIAL] = "sequential",
        [ACCESS_STRIDED] = "strided", [ACCESS_SCATTERED] = "scattered",
        [ACCESS_CHASED] = "chased",
    };
    return names[access];
}
