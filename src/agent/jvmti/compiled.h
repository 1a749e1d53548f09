/* The records of a compiled method: its name, and the lines and inlined methods of each range. */
#pragma once

#include <jvmti.h>

#include "agent/jvmti/bytes.h"

typedef struct {
    jmethodID method;
    const uint8_t *code;
    size_t size;
    const void *details; /* HotSpot's list of jvmticmlr.h's records, or NULL */
} CompiledCode;

/* From any thread. */
void compiled_add(Bytes *records, jvmtiEnv *jvmti, uint64_t time, CompiledCode code);
