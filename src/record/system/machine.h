/* --system and --cgroup: follows each CPU rather than a program, and accounts for all of its time.
 *
 * A task is learnt of when it first runs, and its mappings when it is first sampled. Idle time is
 * in no stack and no thread: only the CPUs' own rows have it. */
#pragma once

#include "record/kernel/kernel_source.h"

typedef struct Machine Machine;

/* Before anything is followed. It reads the kernel's symbols, and from then on `kernel`'s records
 * come here first. `cgroup` is an open folder, which it takes, or -1 for the whole system. */
Machine *machine_new(KernelSource *kernel, int cgroup);
void machine_free(Machine *machine);

bool machine_follow(Machine *machine, GError **error);
