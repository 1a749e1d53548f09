/* What the hooks tell the recorder of waiting. Frames, where a record has them, follow it as they
 * follow a WireSample. */
#pragma once

#include "wire/records.h"

enum {
    WIRE_LOCK_NAME_SIZE = 64,
};

typedef enum {
    WAIT_MUTEX,
    WAIT_RWLOCK,
    WAIT_SPINLOCK,
    WAIT_CONDITION,
    WAIT_SEMAPHORE,
    WAIT_BARRIER,
    WAIT_FUTEX_LOCK, /* a bare futex that is used as a lock, as by Rust's Mutex */
    WAIT_FUTEX,      /* any other bare futex */
    WAIT_OMP_CRITICAL,
    WAIT_OMP_LOCK,
    WAIT_OMP_BARRIER, /* its object is the parallel region's code */
    WAIT_PARKED,      /* a runtime's worker between two parallel regions */
    WAIT_JOIN,
    WAIT_SLEEP,
    WAIT_SIGNAL,
    WAIT_CHILD,
    WAIT_POLL,
    WAIT_FILE,
    WAIT_PIPE, /* its object is the pipe's inode number, which is the same in every process */
    WAIT_SOCKET,
    WAIT_TERMINAL,
    WAIT_OTHER, /* blocked where no hook saw it; only the recorder knows of these */
    WAIT_KINDS,
} WaitKind;

/* What is waited on. Locations are CodeLocations, or 0. */
typedef struct {
    uint64_t address;  /* tells objects apart within a process; 0 if the kind has none */
    uint64_t variable; /* the location of `address`, if that lies in a module */
    uint64_t made_at;  /* the location of the call that initialised it, or of the region's code */
} WireObject;

/* Then the name that the program gave to the object, if any, and frames. A thread has one wait at a
 * time, so this also ends one that it had not ended. */
typedef struct {
    WireHeader header;
    WireObject object;
    int64_t since_ns; /* earlier than the header's time for a wait that is told of afterwards */
    uint32_t kind;
    int32_t awaited_tid; /* the lock's owner, or the thread being joined; 0 if unknown */
    uint32_t unwind_end;
    uint32_t name_size; /* 0 or WIRE_LOCK_NAME_SIZE */
} WireWaitBegin;

typedef struct {
    WireHeader header;
    int64_t until_ns;
    int64_t busy_ns;     /* of the wait's length, what was work and no waiting: copying data, say */
    uint64_t ready_pipe; /* the inode of a pipe that ended a poll, or 0 */
    int32_t reaped_pid;
    uint32_t gave_up; /* it timed out or was interrupted, so no other thread ended it */
} WireWaitEnd;

/* Then frames, if any. Sent just before an unlock, signal, post, wake or write that may end
 * another thread's wait. */
typedef struct {
    WireHeader header;
    uint64_t address;
    uint32_t kind;
    uint32_t unwind_end;
} WireRelease;

/* A parallel region has ended. Its other threads leave its barrier, and are parked from here on. */
typedef struct {
    WireHeader header;
    WireObject object;
    int64_t since_ns;
    int64_t threads;
} WireRegion;

/* Waits for which the rings had no room, added up. */
typedef struct {
    WireHeader header;
    struct {
        int64_t count;
        int64_t wait_ns;
    } by_kind[WAIT_KINDS];
} WireDroppedWaits;
