/* What -a heap adds to a result. Sizes are those asked for. With run.heap_sample_bytes, all figures
 * but resident memory are estimates, already scaled up. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    STORE_HEAP_BLOCK,   /* from malloc and its family, or new */
    STORE_HEAP_MAPPING, /* from the program's own mmap; not the allocator's */
    STORE_HEAP_KINDS,
} StoreHeapKind;

/* What one process allocated from one stack so far. Written, it replaces the row that has the same
 * first three fields. The stack's leaf is the caller of the allocator. */
typedef struct {
    uint32_t process_id;
    uint32_t stack_id;
    uint8_t kind; /* a StoreHeapKind */
    int64_t allocations;
    int64_t allocated_bytes;
    int64_t short_lived; /* freed before their thread allocated anything else */
    int64_t peak_bytes;  /* held at the moment of the process's peak */
    /* Still held at the process's end or, if that was not seen, now. */
    int64_t live_blocks;
    int64_t live_bytes;
    bool is_runtime; /* the C or C++ runtime keeps these for itself, so they are no leak */
} StoreHeapSite;

typedef enum {
    STORE_HEAP_RUNNING, /* what is live is not known to be a leak, nor in the next two */
    STORE_HEAP_KILLED,
    STORE_HEAP_REPLACED, /* by exec */
    STORE_HEAP_EXITED,
    STORE_HEAP_ENDS,
} StoreHeapEnd;

/* One process's heap. Written, it replaces the process's row. */
typedef struct {
    uint32_t process_id;
    const char *allocator; /* the name of the module whose malloc it used */
    uint8_t end;           /* a StoreHeapEnd */
    int64_t peak_bytes;    /* of blocks and mappings together */
    int64_t peak_ns;
    int64_t peak_error_bytes;    /* how far the true peak may lie above that; 0 if it is exact */
    int64_t peak_resident_bytes; /* STORE_UNKNOWN if it could not be read */
    int64_t untracked;           /* allocations for which Dwell had no room */
} StoreHeap;

/* A process's allocations of from_bytes <= size < to_bytes. Written, it replaces its row. */
typedef struct {
    uint32_t process_id;
    int64_t from_bytes;
    int64_t to_bytes;
    int64_t allocations;
    int64_t bytes;
} StoreHeapSize;

/* What a process held at a moment, and so until its next such row or its end. */
typedef struct {
    int64_t time_ns;
    uint32_t process_id;
    int64_t block_bytes;
    int64_t mapping_bytes;
    int64_t resident_bytes; /* STORE_UNKNOWN if it could not be read */
} StoreHeapLevel;
