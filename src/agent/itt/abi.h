/* What ittnotify's static part, which is linked into the program, shares with a collector.
 * Structures are declared only as far as they are used. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Up to this build, an IttEntry had no `fallback`. */
#define ITT_LAST_UNSUPPORTED_BUILD 20101001

enum {
    ITT_SCOPE_HOST = 1, /* a bit of what a scoped pause is for */
};

/* One function of the API. The program calls through `*pointer`, unless that is NULL. */
typedef struct {
    const char *name; /* NULL ends the list */
    void **pointer;
    void *first_call;
    void *fallback; /* what to call when the collector has no such function; mostly NULL */
    int group;
} IttEntry;

typedef struct IttDomain {
    volatile int flags; /* 0 while the program has it disabled */
    const char *name;
    void *wide_name;
    int unused;
    void *_Atomic state; /* this is the collector's to use, and starts as NULL */
    struct IttDomain *next;
} IttDomain;

/* There is one in each module that is linked with the static part. */
typedef struct {
    unsigned char signature[8];
    unsigned long major, minor, build;
    long states[3];
    pthread_mutex_t mutex;
    void *library;
    void *error_handler;
    void *library_paths;
    IttEntry *entries;
    void *next_module;
    void *threads;
    IttDomain *domains; /* those made before the collector was loaded */
} IttModule;

typedef struct {
    const char *text;
    void *unused[4];
} IttString;

typedef struct {
    uint64_t parts[3];
} IttId;

typedef enum {
    ITT_U64 = 1,
    ITT_S64,
    ITT_U32,
    ITT_S32,
    ITT_U16,
    ITT_S16,
    ITT_FLOAT,
    ITT_DOUBLE,
} IttType;

/* A counter that was made before the collector was loaded. */
typedef struct {
    const char *name;
    void *wide_name;
    const char *domain; /* or NULL */
    void *wide_domain;
    IttType type;
    void *_Atomic state; /* this is the collector's to use, and starts as NULL */
} IttCounter;

/* C's macros check this before they call, but other languages' bindings may not. */
static inline bool itt_is_enabled(const IttDomain *domain)
{
    return domain && domain->flags;
}

static inline const char *itt_text(const IttString *string)
{
    return string && string->text ? string->text : "[unnamed]";
}

/* Dwell's function for one of the API's, whose name is given without "__itt_". */
typedef struct {
    const char *name; /* NULL ends a list */
    void *function;
} IttBinding;

extern const IttBinding itt_task_bindings[], itt_span_bindings[], itt_counter_bindings[];
