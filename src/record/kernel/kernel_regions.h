/* The code that has been loaded into the running kernel: its modules and BPF programs. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define KERNEL_BPF_MODULE "[bpf]"

typedef struct {
    uint64_t start;
    uint64_t end;       /* a module's size includes its data, so that may lie beyond its code */
    const char *module; /* interned, in brackets: "[ext4]" */
    uint32_t program;   /* the id of a BPF program, of which this is one function; else 0 */
} KernelRegion;

/* KernelRegions, in no order. It is cheap. BPF programs are listed only for CAP_SYS_ADMIN. */
GArray *kernel_regions_list(void);
