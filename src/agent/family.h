/* How a family of hooks learns of a process's life, whichever agent library it is linked into. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef enum {
    FAMILY_JOINED,        /* before any other library's constructor, the C library's too */
    FAMILY_FORKED,        /* in the child */
    FAMILY_THREAD_BEGINS, /* not for the main thread */
    FAMILY_THREAD_ENDS,   /* after the program's own thread-local destructors */
    FAMILY_EXECS,         /* just before an exec, which may yet fail */
    FAMILY_EXEC_FAILED,   /* errno must be left as it is */
    FAMILY_EXITS,         /* at exit or _exit */
    FAMILY_MOMENTS,
} FamilyMoment;

/* It is told of a moment in the thread concerned, and only if `analyses` were asked for. */
typedef struct {
    uint64_t analyses; /* WireAnalysis bits */
    void (*at[FAMILY_MOMENTS])(void);
} AgentFamily;

/* As in AGENT_FAMILY(heap) = {WIRE_HEAP, {[FAMILY_JOINED] = heap_begin}}; */
#define AGENT_FAMILY(name)                                                                         \
    __attribute__((used, section("agent_families"),                                                \
                   aligned(8))) static const AgentFamily family_##name

void families_tell(FamilyMoment moment);
