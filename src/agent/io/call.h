/* Watches one call on a descriptor, for -a io and -a threading. A call that is begun need not be
 * ended, so cancellation and longjmp are safe. Async-signal-safe; errno is left alone. */
#pragma once

#include <sys/types.h>

#include "agent/io/descriptors.h"
#include "agent/io/stopwatch.h"
#include "agent/wait.h"

typedef enum {
    CALL_READ,
    CALL_WRITE,
    CALL_ACCEPT,
    CALL_OTHER,
} CallKind;

/* The size of a write, where it would take reading the program's memory to know. */
#define ANY_SIZE SIZE_MAX

typedef struct {
    CallKind kind;
    int fd;
    size_t size; /* of a write */
    int flags;   /* MSG_DONTWAIT, MSG_WAITALL and MSG_PEEK matter */
} CallRequest;

typedef struct {
    CallRequest request;
    Descriptor file;
    bool is_timed;
    bool wait_has_begun;
    Stopwatch stopwatch;
    Wait wait;
} Call;

static inline bool calls_are_watched(void)
{
    return hook_is_wanted(WIRE_INPUT_OUTPUT | WIRE_THREADING) && agent_is_recording();
}

void call_begin(Call *call, CallRequest request);

/* `result` is the bytes moved, or negative with errno set. */
void call_end(Call *call, ssize_t result);

/* For a call that reads one descriptor and writes another. Only one of them gets its time. */
void call_begin_copy(Call *reading, int from, Call *writing, int to);

/* For a call that makes its descriptor, which is negative if it failed. */
void call_begin_open(Call *call);
void call_end_open(Call *call, int fd);

/* Just before a call that closes `fd`, or may. */
void call_before_close(int fd);

/* The body of a hook: makes the call `expression`, and returns its result. */
#define RETURN_WATCHED(expression, ...)                                                            \
    do {                                                                                           \
        if (!calls_are_watched())                                                                  \
            return expression;                                                                     \
        Call call;                                                                                 \
        call_begin(&call, (CallRequest){__VA_ARGS__});                                             \
        __auto_type result = expression;                                                           \
        call_end(&call, result);                                                                   \
        return result;                                                                             \
    } while (0)
