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
    WIRE_THREAD_START, /* a WireThread, as is the next */
    WIRE_THREAD_END,
    WIRE_STEPS_ASIDE, /* just the header: the thread must get no signal for now */
    WIRE_RESUMES,     /* just the header */
    WIRE_SAMPLE,
    WIRE_MODULE,
    WIRE_UNSAMPLED,
    WIRE_WAIT_BEGIN, /* these five are in waits.h */
    WIRE_WAIT_END,
    WIRE_RELEASE,
    WIRE_REGION,
    WIRE_DROPPED_WAITS,
    WIRE_FILE, /* these two are in io.h */
    WIRE_IO,
} WireType;

/* A family with a collector numbers its own types, from here on. */
typedef enum {
    WIRE_FAMILY_CALLS = 0x100,
    WIRE_FAMILY_TIMING = 0x200,
    WIRE_FAMILY_HEAP = 0x300,
    WIRE_FAMILY_MPI = 0x400,
    WIRE_FAMILY_MASK = ~0xff,
} WireFamily;

/* The numbers that mean the same in every tree of stacks that an agent keeps. */
enum {
    WIRE_NODE_NONE,
    WIRE_NODE_ROOT,      /* the parent of a whole stack's outermost frame */
    WIRE_NODE_TRUNCATED, /* and of any other's */
    WIRE_NODE_FIRST,
};

typedef struct {
    uint32_t size; /* with what follows the header; a multiple of 8 */
    uint32_t type;
    uint64_t sequence;      /* orders the records of all rings */
    int64_t time_ns;        /* CLOCK_MONOTONIC */
    int64_t thread_cpu_ns;  /* 0 in the records of hooks, for which the clock is too slow */
    uint32_t pid_namespace; /* its inode number; 0 if unknown */
    int32_t pid;
    int32_t tid;
    uint32_t cpu; /* at the start of a thread or process */
    char thread_name[WIRE_NAME_SIZE];
} WireHeader;

typedef struct {
    WireHeader header;
    int64_t ready_ns; /* spent waiting for a CPU, if the recorder asks and it is known; else -1 */
    int64_t creator_tid;
} WireThread;

typedef struct {
    WireThread thread;
    int64_t process_cpu_ns;
    int32_t parent_pid;
    uint32_t is_32_bit;
    uint64_t channel_address;
    uint64_t affinity[16]; /* a cpu_set_t; all zero if it is not known */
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
