/* What the JVM knows of a method, asked for once. */
#pragma once

#include <jvmti.h>
#include <stdint.h>

typedef struct {
    jmethodID id;
    char *name; /* as in "Lcom/example/Foo;bar(I)V" */
    char *file; /* NULL if the class does not say */
    jvmtiLineNumberEntry *lines;
    jint line_count;
    uint64_t last_record; /* for the caller: the last that listed it, and where */
    uint32_t index_there;
} Method;

/* Stays valid for good. NULL if the method is gone. Only one thread may call it at a time. */
Method *methods_find(jvmtiEnv *jvmti, jmethodID id);

/* The line of a bytecode, or 0. The method's entry has the index -1. */
uint32_t method_line(const Method *method, jint bytecode_index);

/* The caller frees these. NULL if the JVM cannot tell. */
char *method_name(jvmtiEnv *jvmti, const char *class_signature, jmethodID id);
char *class_source(jvmtiEnv *jvmti, jclass class, const char *class_signature);

static inline void jvmti_free(jvmtiEnv *jvmti, void *memory)
{
    (*jvmti)->Deallocate(jvmti, memory);
}
