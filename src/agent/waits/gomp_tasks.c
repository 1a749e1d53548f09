/* A thread at a barrier runs the team's tasks, which is no waiting. To see that under libgomp, each
 * task's body is replaced with a stand-in. The task's data is the runtime's to copy and to write
 * in, so it cannot say which body is meant: each body has a stand-in of its own. */
#include "agent/waits/omp_runtime.h"
#include "agent/waits/omp_team.h"
#include "unwind/hash.h"

enum {
    BODY_SLOT_BITS = 8,
    BODY_LIMIT = 1 << BODY_SLOT_BITS,
};

static OmpBody *_Atomic bodies[BODY_LIMIT];

static __attribute__((noinline)) void run_task(void *data, int slot)
{
    if (!omp_barrier_leave()) {
        bodies[slot](data);
        return;
    }
    bodies[slot](data);
    omp_barrier_arrive(OMP_FROM_RUNTIME);
}

// clang-format off
#define SIXTEEN(X, high) \
    X(high##0) X(high##1) X(high##2) X(high##3) X(high##4) X(high##5) X(high##6) X(high##7) \
    X(high##8) X(high##9) X(high##a) X(high##b) X(high##c) X(high##d) X(high##e) X(high##f)
#define EACH_SLOT(X) \
    SIXTEEN(X, 0x0) SIXTEEN(X, 0x1) SIXTEEN(X, 0x2) SIXTEEN(X, 0x3) \
    SIXTEEN(X, 0x4) SIXTEEN(X, 0x5) SIXTEEN(X, 0x6) SIXTEEN(X, 0x7) \
    SIXTEEN(X, 0x8) SIXTEEN(X, 0x9) SIXTEEN(X, 0xa) SIXTEEN(X, 0xb) \
    SIXTEEN(X, 0xc) SIXTEEN(X, 0xd) SIXTEEN(X, 0xe) SIXTEEN(X, 0xf)
#define DEFINE_STAND_IN(slot) static void task_##slot(void *data) { run_task(data, slot); }
#define NAME_STAND_IN(slot) task_##slot,
// clang-format on

EACH_SLOT(DEFINE_STAND_IN)

static OmpBody *const stand_ins[BODY_LIMIT] = {EACH_SLOT(NAME_STAND_IN)};

/* The body itself, once the stand-ins are used up. */
static OmpBody *stand_in_for(OmpBody *body, const OmpRuntime *runtime)
{
    if (runtime->is_llvm || !hook_is_wanted(WIRE_THREADING))
        return body;
    uint64_t first = hash_bits((uintptr_t)body, BODY_SLOT_BITS);
    for (uint64_t i = first; i < first + BODY_LIMIT; i++) {
        OmpBody *_Atomic *slot = &bodies[i % BODY_LIMIT];
        OmpBody *found = *slot;
        if ((!found && atomic_compare_exchange_strong(slot, &found, body)) || found == body)
            return stand_ins[i % BODY_LIMIT];
    }
    return body;
}

/* The other arguments are all words, of which each version of GCC passes at most these, even on
 * i386. A tail call would write them all back, and so over whatever lies beyond those that were
 * passed. */
#define TASK_HOOK(name)                                                                            \
    AGENT_HOOK void name(OmpBody *body, long a, long b, long c, long d, long e, long f, long g,    \
                         long h, long i, long j, long k, long l, long m);                          \
    void name(OmpBody *body, long a, long b, long c, long d, long e, long f, long g, long h,       \
              long i, long j, long k, long l, long m)                                              \
    {                                                                                              \
        const OmpRuntime *runtime = omp_runtime_of(body, #name);                                   \
        OMP_REAL(runtime, name)                                                                    \
        (stand_in_for(body, runtime), a, b, c, d, e, f, g, h, i, j, k, l, m);                      \
        __asm__ volatile("");                                                                      \
    }

TASK_HOOK(GOMP_task)
TASK_HOOK(GOMP_taskloop)
TASK_HOOK(GOMP_taskloop_ull)
