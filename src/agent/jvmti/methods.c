#include "agent/jvmti/methods.h"

#include <search.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "agent/jvmti/sources.h"

/* HotSpot does not give the id of an unloaded method to another. */
static void *known;

/* The JVM spells a character beyond 16 bits as two surrogates of three bytes each. */
static void join_surrogates(char *text)
{
    uint8_t *to = (uint8_t *)strchrnul(text, '\xed');
    for (const uint8_t *at = to; *at;) {
        if (at[0] != 0xed || at[1] >> 4 != 0xa || !at[2] || at[3] != 0xed || at[4] >> 4 != 0xb ||
            !at[5]) {
            *to++ = *at++;
            continue;
        }
        uint32_t code = 0x10000 + ((at[1] & 0xfU) << 16 | (at[2] & 0x3fU) << 10 |
                                   (at[4] & 0xfU) << 6 | (at[5] & 0x3fU));
        *to++ = (uint8_t)(0xf0 | code >> 18);
        for (int shift = 12; shift >= 0; shift -= 6)
            *to++ = 0x80 | (code >> shift & 0x3f);
        at += 6;
    }
    *to = '\0';
}

char *method_name(jvmtiEnv *jvmti, const char *class_signature, jmethodID id)
{
    char *name = NULL;
    char *descriptor = NULL;
    if ((*jvmti)->GetMethodName(jvmti, id, &name, &descriptor, NULL) != JVMTI_ERROR_NONE)
        return NULL;
    char *whole = malloc(strlen(class_signature) + strlen(name) + strlen(descriptor) + 1);
    if (whole) {
        stpcpy(stpcpy(stpcpy(whole, class_signature), name), descriptor);
        join_surrogates(whole);
    }
    jvmti_free(jvmti, name);
    jvmti_free(jvmti, descriptor);
    return whole;
}

char *class_source(jvmtiEnv *jvmti, jclass class, const char *class_signature)
{
    char *base_name = NULL;
    if ((*jvmti)->GetSourceFileName(jvmti, class, &base_name) != JVMTI_ERROR_NONE)
        return NULL;
    char *file = sources_find(class_signature, base_name);
    jvmti_free(jvmti, base_name);
    return file;
}

static void describe(jvmtiEnv *jvmti, Method *method)
{
    jclass class = NULL;
    char *signature = NULL;
    if ((*jvmti)->GetMethodDeclaringClass(jvmti, method->id, &class) != JVMTI_ERROR_NONE ||
        (*jvmti)->GetClassSignature(jvmti, class, &signature, NULL) != JVMTI_ERROR_NONE)
        return;
    method->name = method_name(jvmti, signature, method->id);
    method->file = class_source(jvmti, class, signature);
    if ((*jvmti)->GetLineNumberTable(jvmti, method->id, &method->line_count, &method->lines) !=
        JVMTI_ERROR_NONE)
        method->line_count = 0;
    jvmti_free(jvmti, signature);
}

static int compare_ids(const void *a, const void *b)
{
    uintptr_t left = (uintptr_t)((const Method *)a)->id;
    uintptr_t right = (uintptr_t)((const Method *)b)->id;
    return (left > right) - (left < right);
}

Method *methods_find(jvmtiEnv *jvmti, jmethodID id)
{
    Method **found = tfind(&(Method){.id = id}, &known, compare_ids);
    if (found)
        return (*found)->name ? *found : NULL;
    Method *method = calloc(1, sizeof *method);
    if (!method)
        return NULL;
    method->id = id;
    if (!tsearch(method, &known, compare_ids)) {
        free(method);
        return NULL;
    }
    describe(jvmti, method);
    return method->name ? method : NULL;
}

/* The table need not be in order. */
uint32_t method_line(const Method *method, jint bytecode_index)
{
    const jvmtiLineNumberEntry *best = NULL;
    for (jint i = 0; i < method->line_count; i++) {
        const jvmtiLineNumberEntry *entry = &method->lines[i];
        if (entry->start_location <= (bytecode_index < 0 ? 0 : bytecode_index) &&
            (!best || entry->start_location > best->start_location))
            best = entry;
    }
    return best ? (uint32_t)best->line_number : 0;
}
