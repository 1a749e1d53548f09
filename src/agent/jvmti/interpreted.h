/* An interpreted frame holds the address of HotSpot's own record of its method. Each such address
 * is named as if it were a byte of code. */
#pragma once

#include <jvmti.h>

#include "agent/jvmti/bytes.h"

/* Whether this JVM's method ids are known to lead to those addresses. */
bool interpreted_can_be_named(jvmtiEnv *jvmti);

/* Adds each method of a class, unless that has yet to be prepared. From any thread. */
void interpreted_add_class(Bytes *records, jvmtiEnv *jvmti, uint64_t time, jclass class);
