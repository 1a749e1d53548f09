/* Has a stopped x86 thread make one more system call, as if that were part of its last one. The
 * thread does it all by itself, through a few instructions in the padding of its vDSO, so nothing
 * hangs on Dwell staying alive. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

enum {
    CALL_ARGUMENTS = 4,
    ENCORE_MOST_WORDS = 272,
};

/* A thread at the end of a system call. */
typedef struct {
    pid_t tid;
    struct user_regs_struct registers;
    unsigned word_size;
    int64_t number; /* negative if it is in none */
    int64_t result;
    uint64_t arguments[CALL_ARGUMENTS];
    bool is_in_encore; /* but not at the end of its call, so that the rest means nothing */
} Call;

/* At the end of an encore that may have more to do, gives the program's own call as it now stands.
 */
bool call_read(pid_t tid, Call *out);

/* Whether it is about to return from the call. It keeps the call's number, with other registers,
 * when the kernel has pointed it at a signal's handler, or back at the call to begin it anew. */
bool call_is_returning(const Call *call);

/* Reads the thread's words, widened. */
bool call_read_words(const Call *call, uint64_t address, uint64_t *words, size_t count);

/* Where `count` words of data for an encore will be. */
uint64_t encore_data_address(const Call *call, size_t count);

/* Repeats the call with other arguments. What that returns, unless an error, adds to the result. */
bool encore_begin(const Call *call, const uint64_t arguments[CALL_ARGUMENTS], const uint64_t *data,
                  size_t count);
