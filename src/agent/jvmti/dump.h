/* The jitdump file. Nothing is held back, so names survive a kill, and no descriptor is kept. */
#pragma once

#include "agent/jvmti/bytes.h"
#include "wire/jitdump.h"

uint64_t dump_now(void);

bool dump_create(const char *folder);

void dump_add_load(Bytes *records, uint64_t time, const void *address, size_t size,
                   const char *name);

/* Appends whole records, and clears them. From any thread. Returns false if the file is gone, as it
 * is when the recording has ended. */
bool dump_write(Bytes *records);
