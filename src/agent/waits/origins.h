/* Remembers which call initialised an object. The table has a fixed size and takes no lock, so a
 * newer object may push an older one out. */
#pragma once

#include "unwind/module.h"
#include "wire/waits.h"

void origin_note(WaitKind kind, const volatile void *object, const void *code);
void origin_forget(WaitKind kind, const volatile void *object);

/* 0 if it is not known. */
CodeLocation origin_of(WaitKind kind, const volatile void *object);

/* In the hook of a function that initialises `object`. The return address may be on a later line.
 */
#define ORIGIN_NOTE_CALLER(kind, object)                                                           \
    origin_note(kind, object, (const char *)__builtin_return_address(0) - 1)
