/* What /proc says of a process. Any of it may be gone by the time it is asked for. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t inode;
    bool executable;
    char *path; /* empty for anonymous memory */
} ProcMapping;

/* A whole file, or NULL. `size` may be NULL. */
G_GNUC_PRINTF(2, 3) char *procfs_read(size_t *size, const char *path_format, ...);

/* ProcMappings, lowest first; none if they cannot be read. */
GArray *procfs_mappings(pid_t pid);

/* Copies from a process's memory, without disturbing it. Returns how many bytes it could. */
size_t procfs_read_memory(pid_t pid, uint64_t address, void *to, size_t size);

/* The pid_t of each thread. */
GArray *procfs_threads(pid_t pid);

/* The pid_t of each live child. */
GArray *procfs_children(pid_t pid);

/* These return NULL if the text cannot be read. */
char *procfs_thread_name(pid_t pid, pid_t tid);
char *procfs_status_field(pid_t pid, const char *field);
GStrv procfs_arguments(pid_t pid);

/* The words of /proc/PID/stat, with the end of the name as word 0; none if it cannot be read. */
GStrv procfs_stat_words(pid_t pid);

/* The size after `label` in the text of a status or of meminfo; 0 if either is missing. */
int64_t procfs_bytes_in(const char *text, const char *label);

/* The inode number of Dwell's own PID namespace. */
uint32_t procfs_pid_namespace(void);

/* A process's id in its own PID namespace, and the way back; 0 if there is no such process. */
pid_t procfs_inner_pid(pid_t pid);
pid_t procfs_outer_pid(uint32_t namespace, pid_t inner_pid);

/* When it started, by CLOCK_MONOTONIC and rounded down; 0 if that cannot be read. */
int64_t procfs_start_ns(pid_t pid);

/* A number under /proc/sys, such as "kernel/perf_event_paranoid". */
bool procfs_setting(const char *name, int64_t *value);

/* What CLOCK_MONOTONIC here is ahead of the kernel's own, in a time namespace. */
int64_t procfs_clock_offset_ns(void);
int64_t procfs_clock_offset_of(pid_t pid);

/* How long a thread has run, and waited for a CPU; -1 if that cannot be read. */
typedef struct {
    int64_t running_ns;
    int64_t ready_ns;
} SchedulerTimes;

SchedulerTimes procfs_scheduler_times(pid_t pid, pid_t tid);

/* For each of the first `cpus`; all are, if the kernel does not say. The caller frees it. */
bool *procfs_online_cpus(int cpus);

/* Of all CPUs together, since the machine was started. */
typedef struct {
    int64_t busy_ns;
    int64_t stolen_ns;
} MachineTimes;

MachineTimes procfs_machine_times(void);
