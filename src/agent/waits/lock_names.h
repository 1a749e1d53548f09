/* The names that a program gives to its locks, through ITT. They stay here until a thread has to
 * wait, so naming a million locks sends nothing. Async-signal-safe. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* For ITT's collector, which is another library. NULL takes the name away. */
__attribute__((visibility("default"))) void dwell_agent_name_lock(const volatile void *lock,
                                                                  const char *name);

void lock_name_forget(const volatile void *lock);

/* Copies WIRE_LOCK_NAME_SIZE bytes and returns that, or returns 0 if the lock has no name. */
size_t lock_name_copy(uint64_t address, void *name);
