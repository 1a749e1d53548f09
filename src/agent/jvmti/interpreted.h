/* The records that name interpreted frames, as wire/interpreter.h tells. */
#pragma once

#include <jvmti.h>

#include "agent/jvmti/bytes.h"
#include "wire/interpreter.h"

/* Whether this JVM's method ids are known to lead to the addresses that its frames hold. */
bool interpreted_can_be_named(jvmtiEnv *jvmti);

/* Comes before any class. A method that no class lists keeps the interpreter's name. */
void interpreted_add_start(Bytes *records, uint64_t time, WireInterpreter interpreter);

/* Adds each method of a class, unless that has yet to be prepared. From any thread. */
void interpreted_add_class(Bytes *records, jvmtiEnv *jvmti, uint64_t time, jclass class);
