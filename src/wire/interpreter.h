/* How frames of HotSpot's interpreter get names. The JVMTI agent says where the interpreter lies.
 * For a frame there, the unwinder gives the address of the JVM's record of the method, moved into a
 * range that no code has. And the agent's jitdump names the addresses of that range. */
#pragma once

#include <stdint.h>

#define WIRE_METHODS_START (1ULL << 55)
#define WIRE_METHODS_SIZE (1ULL << 48)

typedef struct {
    uint64_t start;
    uint64_t size; /* 0 in a process without one */
} WireInterpreter;
