/* What the envoy, inside a language's runtime, tells the recorder. They meet in a private folder,
 * which the ticket names. */
#pragma once

#include <stdint.h>

#define WIRE_ENVOY_FILE "libdwell-envoy.so"

/* In the folder. The first is a row of WireRuntimeNotes; the second is there while recording. */
#define WIRE_RUNTIME_NOTES "notes"
#define WIRE_RUNTIME_SIGN "recording"

typedef enum {
    RUNTIME_JAVA,
    RUNTIME_DOTNET,
    RUNTIME_MONO,
    RUNTIME_NODE,
    RUNTIME_PYTHON,
    RUNTIME_COUNT,
} Runtime;

/* Alike for 32-bit and 64-bit programs. */
typedef struct {
    uint32_t runtime;
    uint32_t pid_namespace;
    int32_t pid;
    uint16_t is_on;
    uint16_t owns_perf_map;
    char version[32];
    char text[336]; /* what is on, or else why nothing is */
} WireRuntimeNote;
