#include "timing/regions/door.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/arch.h"

int32_t door_parent_of(int32_t pid)
{
    if (pid == getpid())
        return getppid();
    char path[32], status[128] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    long file = arch_syscall(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC, 0);
    if (file < 0)
        return 0;
    arch_syscall(SYS_read, file, (long)status, sizeof status - 1, 0);
    arch_syscall(SYS_close, file, 0, 0, 0);
    const char *after_name = strrchr(status, ')');
    return after_name ? (int32_t)strtol(after_name + strlen(") S"), NULL, 10) : 0;
}

static bool admits_us(const WireRegionDoor *door)
{
    struct stat namespace;
    if (door->magic != REGION_DOOR_MAGIC ||
        (stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino != door->pid_namespace))
        return false;
    for (int32_t pid = getpid(); pid > 0 && pid < REGION_PID_LIMIT; pid = door_parent_of(pid))
        if (door->pids[pid / 8] & 1 << pid % 8)
            return true;
    return false;
}

static void *attach(int segment)
{
    void *address = shmat(segment, NULL, 0);
    return address == (void *)-1 ? NULL : address;
}

void door_detach(const void *segment)
{
    if (segment)
        shmdt(segment);
}

static WireRegionDoor *find_door(void)
{
    WireRegionDoor *newest = NULL;
    struct shm_info all;
    for (int index = shmctl(0, SHM_INFO, (struct shmid_ds *)&all); index >= 0; index--) {
        struct shmid_ds facts;
        int segment = shmctl(index, SHM_STAT, &facts);
        if (segment < 0 || facts.shm_segsz != sizeof(WireRegionDoor) ||
            facts.shm_perm.cuid != geteuid())
            continue;
        WireRegionDoor *door = attach(segment);
        bool is_better =
            door && admits_us(door) && (!newest || door->opened_ns > newest->opened_ns);
        door_detach(is_better ? newest : door);
        newest = is_better ? door : newest;
    }
    return newest;
}

WireRegionArea *door_attach_area(void)
{
    WireRegionDoor *door = getauxval(AT_SECURE) ? NULL : find_door();
    if (!door)
        return NULL;
    int segment = door->areas[REGION_VERSION];
    WireRegionArea *area = segment < 0 ? NULL : attach(segment);
    if (area)
        madvise(area, region_area_size(area->roomy_threads), MADV_DONTDUMP);
    else if (segment < 0)
        door->unknown_version_processes++;
    else
        door->unattached_processes++;
    door_detach(door);
    return area;
}
