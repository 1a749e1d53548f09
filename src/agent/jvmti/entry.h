/* The JVMTI agent writes a jitdump of all that HotSpot runs. This is how the envoy calls it, which
 * is built without the JDK's headers. It can also be loaded with -agentpath. */
#pragma once

#include <stdbool.h>

#include "wire/interpreter.h"

#define JVMTI_AGENT_FILE "libdwell-jvmti.so"
#define JVMTI_AGENT_EXPORT __attribute__((visibility("default")))

/* Before the JVM that holds `jvm_code` has read its options. Fails if it is of an unknown kind. */
JVMTI_AGENT_EXPORT bool dwell_jvmti_prepare(const void *jvm_code, const char *folder);

/* From a native method, with its JNIEnv. Does nothing before the JVM is up, or a second time. */
JVMTI_AGENT_EXPORT void dwell_jvmti_start(void *jni, WireInterpreter *interpreter);
