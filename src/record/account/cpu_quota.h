/* The share of the machine that control groups allow a process. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* In thousandths of a CPU: the tightest limit of its group and those above; 0 if there is none. */
int64_t cpu_quota_millicpus(pid_t pid);
