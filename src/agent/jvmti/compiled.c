#include "agent/jvmti/compiled.h"

#include <jvmticmlr.h>
#include <pthread.h>

#include "agent/jvmti/dump.h"
#include "agent/jvmti/methods.h"

enum {
    DEPTH_LIMIT = 256, /* HotSpot inlines 100 deep at most */
};

typedef struct {
    jvmtiEnv *jvmti;
    Bytes steps;
    Bytes ranges;
    Bytes functions;
    JitdumpInlining head;
    const PCStackInfo *last;     /* the place before, whose outer steps the next one shares */
    uint32_t chain[DEPTH_LIMIT]; /* its steps, outermost first */
} Inlining;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t record_count;

static uint32_t function_index(Inlining *inlining, Method *method)
{
    if (method->last_record != record_count) {
        method->last_record = record_count;
        method->index_there = inlining->head.function_count++;
        bytes_add_text(&inlining->functions, method->name);
        bytes_add_text(&inlining->functions, method->file ?: "");
    }
    return method->index_there;
}

/* A place lists its methods innermost first. */
static jint count_shared_steps(const PCStackInfo *a, const PCStackInfo *b)
{
    jint shared = 0;
    for (jint i = a->numstackframes, j = b->numstackframes; i-- > 0 && j-- > 0; shared++) {
        if (a->methods[i] != b->methods[j] || a->bcis[i] != b->bcis[j])
            break;
    }
    return shared;
}

/* Returns the innermost step. */
static uint32_t add_steps(Inlining *inlining, const PCStackInfo *place)
{
    jint count = place->numstackframes;
    jint depth = inlining->last ? count_shared_steps(place, inlining->last) : 0;
    inlining->last = NULL;
    if (count < 1 || count > DEPTH_LIMIT)
        return JITDUMP_NONE;
    for (; depth < count; depth++) {
        Method *method = methods_find(inlining->jvmti, place->methods[count - 1 - depth]);
        if (!method)
            return JITDUMP_NONE;
        JitdumpStep step = {function_index(inlining, method),
                            method_line(method, place->bcis[count - 1 - depth]),
                            depth > 0 ? inlining->chain[depth - 1] : JITDUMP_NONE};
        bytes_add(&inlining->steps, &step, sizeof step);
        inlining->chain[depth] = inlining->head.step_count++;
    }
    inlining->last = place;
    return inlining->chain[count - 1];
}

/* A place describes the instructions that end at it. */
static void add_ranges(Inlining *inlining, CompiledCode code)
{
    const jvmtiCompiledMethodLoadRecordHeader *record = code.details;
    while (record && record->kind != JVMTI_CMLR_INLINE_INFO)
        record = record->next;
    const jvmtiCompiledMethodLoadInlineRecord *places = (const void *)record;
    size_t covered = 0;
    for (jint i = 0; places && i < places->numpcs; i++) {
        size_t end = (uintptr_t)places->pcinfo[i].pc - (uintptr_t)code.code;
        if (end <= covered || end > code.size)
            continue;
        JitdumpRange range = {(uint32_t)end, add_steps(inlining, &places->pcinfo[i])};
        bytes_add(&inlining->ranges, &range, sizeof range);
        inlining->head.range_count++;
        covered = end;
    }
}

static void add_inlining(Bytes *records, Inlining *inlining, uint64_t time)
{
    size_t size = sizeof inlining->head + inlining->steps.size + inlining->ranges.size +
                  inlining->functions.size;
    inlining->head.record = (JitdumpRecord){JITDUMP_INLINING, (uint32_t)size, time};
    bytes_add(records, &inlining->head, sizeof inlining->head);
    Bytes *parts[] = {&inlining->steps, &inlining->ranges, &inlining->functions};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        records->failed |= parts[i]->failed;
        bytes_add(records, parts[i]->data, parts[i]->size);
        bytes_clear(parts[i]);
    }
}

void compiled_add(Bytes *records, jvmtiEnv *jvmti, uint64_t time, CompiledCode code)
{
    pthread_mutex_lock(&lock);
    Method *method = methods_find(jvmti, code.method);
    if (method) {
        record_count++;
        Inlining inlining = {.jvmti = jvmti, .head.address = (uintptr_t)code.code};
        function_index(&inlining, method);
        add_ranges(&inlining, code);
        add_inlining(records, &inlining, time);
        dump_add_load(records, time, code.code, code.size, method->name);
    }
    pthread_mutex_unlock(&lock);
}
