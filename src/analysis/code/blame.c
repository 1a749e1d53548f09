/* An interrupt lets the oldest unfinished instruction complete, and reports the address of the
 * next. So a sample is blamed on the instruction that ran before it. docs/code.md has the rules. */
#include "analysis/code/passes.h"

#define NEARBY 8 /* the instructions whose samples tell how hot a way is */
#define FARTHEST_SOURCE 64
#define LONG_CALCULATION 3 /* instructions */

typedef struct {
    const CodeRoutine *routine;
    const Flow *flow;
    const int64_t *samples;
} Blamer;

static CodeClass classify(const StoreInstruction *instruction, CodeAccess access)
{
    uint16_t traits = instruction->traits;
    if ((traits & (STORE_PADS | STORE_ENTERS_KERNEL)) || instruction->flow == STORE_FLOW_STOP)
        return CODE_OTHER;
    if (instruction->flow != STORE_FLOW_NEXT)
        return CODE_BRANCH;
    if (traits & (STORE_ATOMIC | STORE_STORES | STORE_PREFETCHES | STORE_REPEATS))
        return CODE_MEMORY;
    if (instruction->work == STORE_WORK_NONE)
        return traits & STORE_LOADS ? CODE_MEMORY : CODE_OTHER;
    bool is_float = instruction->work == STORE_WORK_FLOAT;
    /* One that both loads and calculates waits for its load, unless the processor can foresee the
     * address. Where that is unknown, the slower half decides: most integer work takes a cycle. */
    bool is_slow = is_float || (traits & STORE_MULTIPLIES);
    bool load_decides = access > ACCESS_UNKNOWN || (access == ACCESS_UNKNOWN && !is_slow);
    if (load_decides && !(traits & STORE_DIVIDES))
        return CODE_MEMORY;
    return is_float ? CODE_FLOAT : CODE_INTEGER;
}

static bool is_head(const CodeRoutine *routine, uint32_t instruction)
{
    uint32_t loop = routine->facts[instruction].loop;
    return loop && routine->loops[loop].head == instruction;
}

static int64_t heat_up_to(const Blamer *blamer, uint32_t last)
{
    int64_t heat = blamer->samples[last];
    for (uint32_t i = last; i > 0 && last - i < NEARBY; i--) {
        if (blamer->routine->instructions[i - 1].flow != STORE_FLOW_NEXT)
            break;
        heat += blamer->samples[i - 1];
    }
    return heat;
}

/* Of the ways to an instruction, the one in the deepest loop, and then the one with most samples.
 * CODE_NONE if it is reached from outside, or from anywhere. */
static uint32_t find_predecessor(const Blamer *blamer, uint32_t instruction)
{
    const CodeRoutine *routine = blamer->routine;
    uint32_t best = CODE_NONE, loop = routine->facts[instruction].loop;
    int64_t best_heat = 0;
    bool best_is_within = false;
    FLOW_EACH (from, blamer->flow->predecessors, instruction) {
        const StoreInstruction *way = &routine->instructions[*from];
        if (blamer->flow->is_threaded && way->flow == STORE_FLOW_JUMP && !way->target)
            continue;
        bool is_within = code_loop_has(routine, loop, *from);
        /* The samples beside a way out of an inner loop are that loop's. */
        int64_t heat = routine->facts[*from].loop == loop ? heat_up_to(blamer, *from) : 0;
        bool is_hotter = heat > best_heat || (heat == best_heat && *from + 1 == instruction);
        if (best == CODE_NONE || (is_within == best_is_within ? is_hotter : is_within)) {
            best = *from;
            best_heat = heat;
            best_is_within = is_within;
        }
    }
    return best;
}

/* A branch waits for a floating-point comparison. An integer one and its branch may complete as
 * one, and then no sample falls between them. */
static bool waits_for_comparison(const Blamer *blamer, uint32_t branch, uint32_t landing)
{
    const StoreInstruction *instructions = blamer->routine->instructions;
    if (instructions[branch].flow != STORE_FLOW_BRANCH || branch == 0)
        return false;
    const StoreInstruction *comparison = &instructions[branch - 1];
    if (comparison->flow != STORE_FLOW_NEXT ||
        !(comparison->writes & instructions[branch].reads & STORE_REGISTER_FLAGS))
        return false;
    return comparison->work == STORE_WORK_FLOAT ||
           ((comparison->traits & STORE_LOADS) &&
            blamer->samples[branch] <= blamer->samples[landing] / 8);
}

static bool is_trivial(const CodeRoutine *routine, uint32_t index)
{
    const StoreInstruction *instruction = &routine->instructions[index];
    return instruction->flow == STORE_FLOW_NEXT && !routine->facts[index].access &&
           instruction->width == STORE_WIDTH_NONE &&
           !(instruction->traits &
             (STORE_DIVIDES | STORE_MULTIPLIES | STORE_ATOMIC | STORE_ENTERS_KERNEL)) &&
           (instruction->work == STORE_WORK_INTEGER || instruction->traits);
}

/* A store waits for its value as well as for memory. The value is the likelier if it takes a long
 * calculation, or if a load has just fetched the place. Returns the last step of that calculation,
 * or else `store`. */
static uint32_t find_awaited_value(const CodeRoutine *routine, uint32_t store)
{
    const StoreInstruction *own = &routine->instructions[store];
    CodeAccess access = routine->facts[store].access;
    if ((own->traits & (STORE_STORES | STORE_LOADS | STORE_ATOMIC)) != STORE_STORES ||
        access > ACCESS_SEQUENTIAL)
        return store;
    uint64_t wanted = own->reads & ~own->addresses_by;
    uint32_t last_step = store, steps = 0;
    bool was_fetched = access == ACCESS_STEADY;
    for (uint32_t i = store; i-- > 0 && store - i <= FARTHEST_SOURCE;) {
        const StoreInstruction *earlier = &routine->instructions[i];
        if (earlier->flow != STORE_FLOW_NEXT ||
            routine->facts[i].loop != routine->facts[store].loop)
            break;
        was_fetched |=
            (earlier->traits & STORE_LOADS) && earlier->addresses_by == own->addresses_by;
        if (!(earlier->writes & wanted))
            continue;
        wanted = (wanted & ~earlier->writes) | (earlier->reads & ~earlier->addresses_by);
        if (earlier->work == STORE_WORK_FLOAT && !(earlier->traits & STORE_ONLY_MOVES) &&
            steps++ == 0)
            last_step = i;
    }
    return was_fetched || steps >= LONG_CALCULATION ? last_step : store;
}

/* After a branch that was guessed wrong, the first instruction of the right way is the one that is
 * waited for, however trivial. Returns that branch, or CODE_NONE. */
static uint32_t find_missed_branch(const Blamer *blamer, const uint32_t *before, uint32_t first)
{
    const CodeRoutine *routine = blamer->routine;
    uint32_t branch = before[first];
    if (!is_trivial(routine, first) || branch == CODE_NONE || is_head(routine, first))
        return CODE_NONE;
    const StoreInstruction *decider = &routine->instructions[branch];
    uint32_t target = routine->facts[branch].target, loop = routine->facts[first].loop;
    if (decider->flow == STORE_FLOW_JUMP && !decider->target)
        return branch;
    /* One that leaves the loop is nearly always guessed right while the loop goes on. */
    bool both_stay = target != CODE_NONE && code_loop_has(routine, loop, target) &&
                     branch + 1 < routine->count && code_loop_has(routine, loop, branch + 1);
    return decider->flow == STORE_FLOW_BRANCH && both_stay ? branch : CODE_NONE;
}

static CodeBlame blame_sample(const Blamer *blamer, const uint32_t *before, uint32_t landing)
{
    const CodeRoutine *routine = blamer->routine;
    uint32_t blamed = before[landing];
    if (routine->instructions[landing].traits & STORE_REPEATS)
        return code_blame(routine, landing, false);
    if (blamed == CODE_NONE)
        return (CodeBlame){landing, CODE_BRANCH};
    /* An integer division is several operations, and the first may be the one to complete. */
    if ((routine->instructions[landing].traits & STORE_DIVIDES) && is_trivial(routine, blamed))
        return code_blame(routine, landing, false);
    if (waits_for_comparison(blamer, blamed, landing))
        return code_blame(routine, blamed - 1, false);
    uint32_t branch = find_missed_branch(blamer, before, blamed);
    return code_blame(routine, branch == CODE_NONE ? find_awaited_value(routine, blamed) : branch,
                      false);
}

void blame_assign(CodeRoutine *routine, const Flow *flow, const int64_t *samples)
{
    Blamer blamer = {routine, flow, samples};
    g_autofree uint32_t *before = g_new(uint32_t, routine->count);
    for (uint32_t i = 0; i < routine->count; i++) {
        routine->facts[i].class = classify(&routine->instructions[i], routine->facts[i].access);
        before[i] = find_predecessor(&blamer, i);
    }
    for (uint32_t i = 0; i < routine->count; i++)
        routine->facts[i].skid = blame_sample(&blamer, before, i);
}
