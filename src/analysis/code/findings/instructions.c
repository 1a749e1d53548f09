/* Single instructions that take much of the time: x87, division, and loads that stall. */
#include "analysis/code/findings/rules.h"

#define LEAST_X87_SHARE 0.1
#define LEAST_DIVISION_SHARE 0.1
#define LEAST_STALL_SHARE 0.15
#define LEAST_STALL_OF_LOOP 0.5
#define LEAST_LONE_STALL_SHARE 0.3

static bool is_x87(const CodeRoutine *routine, uint32_t index)
{
    return routine->instructions[index].width == STORE_WIDTH_X87;
}

static bool divides(const CodeRoutine *routine, uint32_t index)
{
    return routine->instructions[index].traits & STORE_DIVIDES;
}

static bool may_stall(const CodeRoutine *routine, uint32_t index)
{
    const CodeFacts *facts = &routine->facts[index];
    uint16_t traits = routine->instructions[index].traits;
    bool is_unforeseen = facts->access > ACCESS_UNKNOWN || (facts->access == ACCESS_UNKNOWN &&
                                                            !facts->loop && (traits & STORE_LOADS));
    return facts->class == CODE_MEMORY && is_unforeseen &&
           !(traits & (STORE_ATOMIC | STORE_REPEATS | STORE_PREFETCHES));
}

static void report(const CodeInquiry *code, const char *kind, Evidence evidence, const char *what,
                   const char *advice)
{
    uint32_t function_id;
    g_autofree char *where = evidence_describe(code, evidence, &function_id);
    int64_t top_ns = evidence.host->instructions[evidence.instruction].self.amount;
    bool is_alone = top_ns >= evidence.all.amount - evidence.all.amount / 10;
    code_report(code, kind, is_alone ? top_ns : evidence.all.amount, function_id, "%s%s %s. %s",
                what, is_alone ? ":" : ", most of all", where, advice);
}

static void find_x87(const CodeInquiry *code)
{
    Evidence evidence = evidence_gather(code, is_x87);
    if (code_is_notable(code, evidence.all, LEAST_X87_SHARE))
        report(code, "x87", evidence, "is in x87 code",
               "It cannot be vectorised: use double rather than long double, and -mfpmath=sse "
               "(with -msse2 in a 32-bit build).");
}

static void find_division(const CodeInquiry *code)
{
    Evidence evidence = evidence_gather(code, divides);
    if (!code_is_notable(code, evidence.all, LEAST_DIVISION_SHARE))
        return;
    if (evidence.host->routine->instructions[evidence.instruction].work == STORE_WORK_FLOAT)
        report(code, "division", evidence, "goes on dividing or taking square roots",
               "Multiply by a reciprocal that is worked out once, or compare squares.");
    else
        report(code, "division", evidence, "goes on integer division",
               "Make the divisor a constant or a power of two, or use a narrower type.");
}

/* That of the like accesses in the same loop, which unrolling spreads it over. */
static Weight stalls_beside(Evidence evidence)
{
    const CodeRoutine *routine = evidence.host->routine;
    const CodeFacts *top = &routine->facts[evidence.instruction];
    Weight all = {0};
    for (uint32_t i = 0; i < routine->count; i++) {
        const CodeFacts *facts = &routine->facts[i];
        bool is_like = top->loop ? facts->loop == top->loop && facts->access == top->access
                                 : i == evidence.instruction;
        if (is_like && may_stall(routine, i))
            weight_add(&all, evidence.host->instructions[i].self);
    }
    return all;
}

static void find_stalled_load(const CodeInquiry *code)
{
    static const struct {
        const char *how, *advice;
    } patterns[] = {
        [ACCESS_UNKNOWN] = {"that probably miss the cache",
                            "Make the data smaller or contiguous, or prefetch it earlier."},
        [ACCESS_STRIDED] =
            {"that seem to take long strides",
             "Swap the loops so that the inner one walks adjacent elements, or tile them."},
        [ACCESS_SCATTERED] = {"at scattered addresses",
                              "Prefetch some turns ahead, sort the accesses, or make the data "
                              "smaller."},
        [ACCESS_CHASED] = {"that each need the one before, as in chasing pointers",
                           "Keep the data in an array, in the order of use; or follow several "
                           "chains at once, and prefetch."},
    };
    Evidence evidence = evidence_gather(code, may_stall);
    if (!evidence.host)
        return;
    const CodeRoutine *routine = evidence.host->routine;
    const CodeFacts *facts = &routine->facts[evidence.instruction];
    evidence.all = stalls_beside(evidence);
    if (!code_is_notable(code, evidence.all,
                         facts->loop ? LEAST_STALL_SHARE : LEAST_LONE_STALL_SHARE) ||
        share_of(evidence.all.amount, evidence.host->loops[facts->loop].self.all.amount) <
            LEAST_STALL_OF_LOOP)
        return;
    bool loads = routine->instructions[evidence.instruction].traits & STORE_LOADS;
    g_autofree char *what =
        g_strdup_printf("waits for %s %s", loads ? "loads" : "stores", patterns[facts->access].how);
    report(code, "stalled-load", evidence, what, patterns[facts->access].advice);
}

void find_slow_instructions(const CodeInquiry *code)
{
    find_x87(code);
    find_division(code);
    find_stalled_load(code);
}
