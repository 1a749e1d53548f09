/* Code from a compiler that was not asked to optimise. */
#include "analysis/code/findings/rules.h"

#define LEAST_SHARE 0.25
#define LEAST_INSTRUCTIONS 8
#define PROLOGUE 4
#define LEAST_STACK_SHARE_WITH_LOOPS 0.25
#define LEAST_STACK_SHARE 0.4

static bool is_plain_stack_access(const StoreInstruction *instruction)
{
    return (instruction->traits & STORE_ON_STACK) &&
           !(instruction->writes & instruction->addresses_by);
}

/* Such code sets up a frame first, and keeps every variable in it: no loop has one in a register.
 */
static bool looks_unoptimised(const CodeRoutine *routine)
{
    uint64_t frame = STORE_REGISTER_FLAGS, carried = 0;
    unsigned accesses = 0;
    bool makes_frame = false;
    for (uint32_t i = 0; i < routine->count; i++) {
        const StoreInstruction *instruction = &routine->instructions[i];
        accesses += is_plain_stack_access(instruction);
        frame |= instruction->traits & STORE_ON_STACK ? instruction->addresses_by : 0;
    }
    for (uint32_t i = 0; i < MIN(routine->count, PROLOGUE); i++)
        makes_frame |= !routine->facts[i].access &&
                       (routine->instructions[i].writes & frame & ~STORE_REGISTER_FLAGS);
    for (uint32_t id = 1; id < routine->loop_count; id++)
        carried |= routine->loops[id].carried;
    double least = routine->loop_count > 1 ? LEAST_STACK_SHARE_WITH_LOOPS : LEAST_STACK_SHARE;
    return routine->count >= LEAST_INSTRUCTIONS && makes_frame && !(carried & ~frame) &&
           share_of(accesses, routine->count) >= least;
}

void find_unoptimised_code(const CodeInquiry *code)
{
    const Result *result = code->inquiry->result;
    Weight all = {0};
    uint32_t hottest = 0;
    for (uint32_t id = 1; id < result->routine_count; id++) {
        const StoreRoutine *stored = &result->routines[id];
        RoutineTime *time = &code->profile->routines[id];
        bool is_unoptimised = stored->optimised == STORE_UNKNOWN
                                  ? time->routine && looks_unoptimised(time->routine)
                                  : !stored->optimised && routine_is_changeable(result, stored);
        if (!is_unoptimised)
            continue;
        time->is_wanted = false;
        weight_add(&all, time->self);
        if (time->self.amount > code->profile->routines[hottest].self.amount)
            hottest = id;
    }
    if (!code_is_notable(code, all, LEAST_SHARE))
        return;
    const StoreRoutine *stored = &result->routines[hottest];
    const ResultFunction *function = &result->functions[stored->function_id];
    g_autofree char *where = code_frame_phrase(
        result, (ResultFrame){stored->function_id, function->file_id, function->line});
    code_report(code, "unoptimised", all.amount, stored->function_id,
                "is in code that %s without optimisation, most of all %s in %s. Build with %s "
                "before tuning anything; -g may stay.",
                stored->optimised == 0 ? "was compiled"
                                       : "keeps every variable on the stack, as if compiled",
                where, result->modules[stored->module_id].name,
                code_is_written_in(code, stored->function_id, ".rs") ? "--release or -O" : "-O2");
}
