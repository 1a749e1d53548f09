#include "record/kernel/kernel_regions.h"

#include <inttypes.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/procfs.h"

enum {
    MOST_BPF_FUNCTIONS = 256, /* in one program: the verifier's limit */
};

static void add_modules(GArray *regions)
{
    g_autofree char *text = procfs_read(NULL, "/proc/modules");
    for (char *rest = text, *line = NULL; (line = strsep(&rest, "\n"));) {
        char name[64];
        uint64_t size = 0, start = 0;
        if (sscanf(line, "%63s %" SCNu64 " %*s %*s %*s %" SCNx64, name, &size, &start) != 3)
            continue;
        g_autofree char *module = g_strdup_printf("[%s]", name);
        KernelRegion region = {start, start + size, g_intern_string(module)};
        g_array_append_val(regions, region);
    }
}

static int bpf(enum bpf_cmd command, union bpf_attr *arguments)
{
    return (int)syscall(SYS_bpf, command, arguments, sizeof *arguments);
}

static void add_bpf_program(GArray *regions, uint32_t id)
{
    union bpf_attr arguments;
    memset(&arguments, 0, sizeof arguments);
    arguments.prog_id = id;
    int fd = bpf(BPF_PROG_GET_FD_BY_ID, &arguments);
    if (fd < 0)
        return;

    uint64_t starts[MOST_BPF_FUNCTIONS] = {0};
    uint32_t sizes[MOST_BPF_FUNCTIONS] = {0};
    struct bpf_prog_info program = {.nr_jited_ksyms = MOST_BPF_FUNCTIONS,
                                    .nr_jited_func_lens = MOST_BPF_FUNCTIONS,
                                    .jited_ksyms = (uintptr_t)starts,
                                    .jited_func_lens = (uintptr_t)sizes};
    arguments.info.bpf_fd = (uint32_t)fd;
    arguments.info.info_len = sizeof program;
    arguments.info.info = (uintptr_t)&program;
    bpf(BPF_OBJ_GET_INFO_BY_FD, &arguments);
    close(fd);
    for (size_t i = 0; i < MOST_BPF_FUNCTIONS && sizes[i] > 0; i++) {
        KernelRegion region = {starts[i], starts[i] + sizes[i], g_intern_string(KERNEL_BPF_MODULE),
                               id};
        g_array_append_val(regions, region);
    }
}

static uint32_t next_bpf_program(uint32_t id)
{
    union bpf_attr arguments;
    memset(&arguments, 0, sizeof arguments);
    arguments.start_id = id;
    return bpf(BPF_PROG_GET_NEXT_ID, &arguments) == 0 ? arguments.next_id : 0;
}

GArray *kernel_regions_list(void)
{
    GArray *regions = g_array_new(false, false, sizeof(KernelRegion));
    add_modules(regions);
    for (uint32_t id = 0; (id = next_bpf_program(id));)
        add_bpf_program(regions, id);
    return regions;
}
