/* Follows registers through a loop, to tell how each address changes from turn to turn. The loop's
 * own instructions are taken as one straight line: both arms of a condition, and no inner loop. */
#include <stdlib.h>

#include "analysis/code/passes.h"

#define REGISTERS 64
#define GENERAL (STORE_REGISTER_FLAGS - 1)
#define VECTORS (UINT64_MAX << STORE_FIRST_VECTOR_REGISTER)
#define CACHE_LINE 64
#define TURNS 3 /* enough for what one turn learns to reach the next ones' addresses */

#define EACH_REGISTER(name, set)                                                                   \
    for (uint64_t rest = (set), name; rest && ((name) = (uint64_t)__builtin_ctzll(rest), true);    \
         rest &= rest - 1)

typedef struct {
    CodeRoutine *routine;
    const uint32_t *own;
    unsigned own_count;
    uint64_t written_within; /* by the inner loops */
    uint64_t carried;        /* whose value comes from their own of the turn before */
    uint64_t chased;         /* and does so through the address of a load */
    uint64_t wandering;      /* or from another such register too, as a search's bounds do */
    uint64_t narrow;         /* whose value now leads no further than across a small table */
    bool spills;             /* it stores to the stack or to a global */
    unsigned accesses_by[REGISTERS];
    CodeAccess changes[REGISTERS]; /* how each register's value does */
} Tracer;

static bool touches_memory(const StoreInstruction *instruction)
{
    return instruction->traits & (STORE_LOADS | STORE_STORES | STORE_PREFETCHES);
}

static bool has_steady_address(const StoreInstruction *instruction)
{
    return instruction->traits & (STORE_ON_STACK | STORE_FIXED_PLACE);
}

/* A load or store that steps its own base does not load that register. */
static uint64_t stepped_by(const StoreInstruction *instruction)
{
    uint64_t both = instruction->reads & instruction->writes & GENERAL;
    if (!instruction->step)
        return 0;
    return touches_memory(instruction) ? both & instruction->addresses_by : both;
}

static uint64_t union_of(const uint64_t *sets, uint64_t registers)
{
    uint64_t all = 0;
    EACH_REGISTER (r, registers)
        all |= sets[r];
    return all;
}

/* For each register, those from which it derives in one turn, and does so through an address. */
static void find_carried(Tracer *tracer, CodeLoop *loop)
{
    uint64_t from[REGISTERS], through_load[REGISTERS] = {0}, written = 0, calculated = 0;
    for (int r = 0; r < REGISTERS; r++)
        from[r] = UINT64_C(1) << r;
    for (unsigned i = 0; i < tracer->own_count; i++) {
        const StoreInstruction *instruction = &tracer->routine->instructions[tracer->own[i]];
        uint64_t reads = instruction->flow == STORE_FLOW_CALL ? 0 : instruction->reads;
        uint64_t sources = union_of(from, reads), loaded = union_of(through_load, reads);
        if ((instruction->traits & STORE_LOADS) && !has_steady_address(instruction))
            loaded |= union_of(from, instruction->addresses_by);
        EACH_REGISTER (r, instruction->writes & ~stepped_by(instruction)) {
            from[r] = sources;
            through_load[r] = loaded;
        }
        if (instruction->work == STORE_WORK_FLOAT && !(instruction->traits & STORE_ONLY_MOVES))
            calculated |= sources;
        written |= instruction->writes;
        tracer->spills |= (instruction->traits & STORE_STORES) && has_steady_address(instruction);
        EACH_REGISTER (r, touches_memory(instruction) ? instruction->addresses_by : 0)
            tracer->accesses_by[r]++;
    }
    EACH_REGISTER (r, written) {
        tracer->carried |= from[r] & (UINT64_C(1) << r);
        tracer->chased |= through_load[r] & (UINT64_C(1) << r);
    }
    EACH_REGISTER (r, tracer->carried & GENERAL)
        if (from[r] & tracer->carried & GENERAL & ~(UINT64_C(1) << r))
            tracer->wandering |= UINT64_C(1) << r;
    loop->carried = tracer->carried;
    loop->carries_float = tracer->carried & calculated & VECTORS;
}

static CodeAccess wildest_of(const Tracer *tracer, uint64_t registers)
{
    CodeAccess wildest = ACCESS_STEADY;
    EACH_REGISTER (r, registers & ~STORE_REGISTER_FLAGS)
        wildest = MAX(wildest, tracer->changes[r]);
    return wildest;
}

static CodeAccess address_change(const Tracer *tracer, const StoreInstruction *instruction,
                                 uint64_t ignored)
{
    if (has_steady_address(instruction))
        return ACCESS_STEADY;
    /* A string instruction is a loop in itself. */
    if (instruction->traits & STORE_REPEATS)
        return ACCESS_SEQUENTIAL;
    return wildest_of(tracer, instruction->addresses_by & ~ignored);
}

static CodeAccess loaded_change(const Tracer *tracer, CodeAccess address)
{
    if (address == ACCESS_STEADY)
        return tracer->spills ? ACCESS_UNKNOWN : ACCESS_STEADY;
    return address == ACCESS_UNKNOWN ? ACCESS_UNKNOWN : MAX(address, ACCESS_SCATTERED);
}

static CodeAccess result_change(const Tracer *tracer, const StoreInstruction *instruction)
{
    if (instruction->flow == STORE_FLOW_CALL)
        return ACCESS_UNKNOWN;
    bool loads = instruction->traits & STORE_LOADS;
    uint64_t operands = instruction->reads & GENERAL & ~(loads ? instruction->addresses_by : 0);
    CodeAccess change = wildest_of(tracer, operands);
    if (loads)
        change = MAX(change, loaded_change(tracer, address_change(tracer, instruction, 0)));
    if (change == ACCESS_STEADY || change == ACCESS_UNKNOWN || change == ACCESS_CHASED ||
        (instruction->traits & STORE_ONLY_MOVES))
        return change;
    if (instruction->traits & STORE_MULTIPLIES)
        return MAX(change, ACCESS_STRIDED);
    if (instruction->traits & STORE_SUMS) {
        bool adds_variable = loads || (operands & ~instruction->writes);
        bool accumulates = operands & instruction->writes & tracer->carried;
        return accumulates && adds_variable ? MAX(change, ACCESS_STRIDED) : change;
    }
    /* A counter that is masked, shifted or divided stays near its last value. A hash does not. */
    unsigned varying = 0;
    EACH_REGISTER (r, operands)
        varying += tracer->changes[r] != ACCESS_STEADY;
    return change == ACCESS_SEQUENTIAL && varying == 1 ? ACCESS_SEQUENTIAL : ACCESS_SCATTERED;
}

/* A narrow value stays so when it is copied, scaled, or added to a table's address. */
static void follow_narrow(Tracer *tracer, const StoreInstruction *instruction)
{
    uint64_t written = instruction->writes & ~stepped_by(instruction);
    bool stays = (instruction->traits & (STORE_SUMS | STORE_ONLY_MOVES)) &&
                 !(instruction->traits & STORE_LOADS) && (instruction->reads & tracer->narrow) &&
                 wildest_of(tracer, instruction->reads & ~tracer->narrow) == ACCESS_STEADY;
    tracer->narrow &= ~written;
    if (stays || (instruction->traits & STORE_NARROWS))
        tracer->narrow |= written & GENERAL;
}

static void take_turn(Tracer *tracer)
{
    tracer->narrow &= ~tracer->written_within;
    EACH_REGISTER (r, tracer->wandering)
        tracer->changes[r] = MAX(tracer->changes[r], ACCESS_SCATTERED);
    EACH_REGISTER (r, tracer->written_within & ~tracer->carried)
        tracer->changes[r] = ACCESS_UNKNOWN;
    EACH_REGISTER (r, tracer->chased)
        tracer->changes[r] = ACCESS_CHASED;
    for (unsigned i = 0; i < tracer->own_count; i++) {
        const StoreInstruction *instruction = &tracer->routine->instructions[tracer->own[i]];
        if (touches_memory(instruction))
            tracer->routine->facts[tracer->own[i]].access =
                address_change(tracer, instruction, tracer->narrow);
        follow_narrow(tracer, instruction);
        CodeAccess change = result_change(tracer, instruction);
        EACH_REGISTER (r, instruction->writes & ~stepped_by(instruction))
            tracer->changes[r] = change;
        EACH_REGISTER (r, stepped_by(instruction) & tracer->carried) {
            /* An unrolled loop takes long steps, but touches what lies between. */
            if (llabs(instruction->step) > (int64_t)CACHE_LINE * MAX(tracer->accesses_by[r], 2))
                tracer->changes[r] = MAX(tracer->changes[r], ACCESS_STRIDED);
        }
    }
}

void access_trace(CodeRoutine *routine, GArray *const *members)
{
    g_autofree uint64_t *written_within = g_new0(uint64_t, routine->loop_count);
    for (uint32_t i = 0; i < routine->count; i++) {
        const StoreInstruction *instruction = &routine->instructions[i];
        if (touches_memory(instruction))
            routine->facts[i].access =
                has_steady_address(instruction) ? ACCESS_STEADY : ACCESS_UNKNOWN;
        written_within[routine->loops[routine->facts[i].loop].parent] |= instruction->writes;
    }
    for (uint32_t id = routine->loop_count - 1; id > 0; id--) {
        written_within[routine->loops[id].parent] |= written_within[id];
        Tracer tracer = {routine, (const uint32_t *)members[id]->data, members[id]->len,
                         written_within[id]};
        find_carried(&tracer, &routine->loops[id]);
        for (int r = 0; r < REGISTERS; r++)
            tracer.changes[r] = tracer.carried >> r & 1 ? ACCESS_SEQUENTIAL : ACCESS_STEADY;
        for (int turn = 0; turn < TURNS; turn++)
            take_turn(&tracer);
    }
}
