/* What the agent tells the recorder. Both come from one build, so this is no stable format. */
#pragma once

#include <stdint.h>

enum {
    WIRE_NAME_SIZE = 16,
    WIRE_BUILD_ID_LIMIT = 48,
};

typedef enum {
    WIRE_PADDING,      /* fills the end of a ring; has only `size` and `type` */
    WIRE_FORKED,       /* a WireProcess */
    WIRE_STARTED,      /* a WireProcess: a new program, in a new process or after exec */
    WIRE_EXITING,      /* a WireProcess */
    WIRE_THREAD_START, /* just the header */
    WIRE_THREAD_END,   /* just the header */
    WIRE_STEPS_ASIDE,  /* just the header: the thread must get no signal for now */
    WIRE_RESUMES,      /* just the header */
    WIRE_SAMPLE,
    WIRE_MODULE,
    WIRE_UNSAMPLED,
} WireType;

typedef struct {
    uint32_t size; /* with what follows the header; a multiple of 8 */
    uint32_t type;
    uint64_t sequence; /* orders the records of all rings */
    int64_t time_ns;   /* CLOCK_MONOTONIC */
    int64_t thread_cpu_ns;
    uint32_t pid_namespace; /* its inode number; 0 if unknown */
    int32_t pid;
    int32_t tid;
    uint32_t spare;
    char thread_name[WIRE_NAME_SIZE];
} WireHeader;

typedef struct {
    WireHeader header;
    int64_t process_cpu_ns;
    int64_t parent_pid;
    uint64_t channel_address;
} WireProcess;

/* Then the frames, innermost first, as CodeLocations whose module ids index the module table. */
typedef struct {
    WireHeader header;
    uint32_t unwind_end;
    /* How many of the recorder's perf signals this sample stands for; 0 for a CPU timer's. */
    uint32_t paced_ticks;
} WireSample;

/* Then the path. Sent before the module enters the module table. */
typedef struct {
    WireHeader header;
    uint64_t identity;
    uint64_t address; /* any at which the file is mapped */
    uint64_t build_id_size;
    uint8_t build_id[WIRE_BUILD_ID_LIMIT];
} WireModule;

/* Then the path of a program that runs without the agent. */
typedef struct {
    WireHeader header;
    uint64_t obstacle; /* a PreloadObstacle */
} WireUnsampled;

_Static_assert(sizeof(WireHeader) == 64 && sizeof(WireProcess) == 88 && sizeof(WireSample) == 72 &&
                   sizeof(WireModule) == 136 && sizeof(WireUnsampled) == 72,
               "records have no padding, and keep a ring aligned");
