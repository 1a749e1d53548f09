/* Finds the perf maps and jitdump files of one process, and reads them as they grow. */
#pragma once

#include "record/jit/assemblies.h"
#include "record/jit/dump_clock.h"
#include "record/jit/home.h"
#include "symbols/jit/spelling.h"

/* What earlier programs have left in maps, to which a later one of the same id may add. */
typedef struct Leftovers Leftovers;

Leftovers *leftovers_new(void);
void leftovers_free(Leftovers *leftovers);

/* For a program that starts now, in Dwell's own namespaces. Costs one failing system call. */
void leftovers_look_for(Leftovers *leftovers, pid_t pid);

typedef struct {
    Home home;
    Leftovers *leftovers;
    ClockPair origin;
    JitHistory *mapped; /* what the maps say, and what the dumps do */
    JitHistory *dumped;
    JitRuntimes runtimes;
    Assemblies *assemblies;
    GPtrArray *open;
    bool has_dump;
    bool is_behind; /* the histories lack some of what was last seen in the files */
    char *damage;   /* the first of a file that was read, and of one that was refused; or NULL */
    char *refusal;
} JitFiles;

/* Takes `home`. */
JitFiles *jit_files_new(Home home, Leftovers *leftovers, AssemblyFiles *assemblies,
                        ClockPair origin);
void jit_files_free(JitFiles *files);

bool jit_file_is_dump(const char *path);
void jit_files_add_mapped(JitFiles *files, const char *path, uint64_t inode);

/* Tries the usual paths, and those in `folder`, which may be NULL. */
void jit_files_seek(JitFiles *files, const char *folder);

/* Looks through what the process has mapped and open, which also shows its runtimes. */
void jit_files_search(JitFiles *files);

/* Reads what is new, or as much of it as takes about a millisecond. */
void jit_files_read(JitFiles *files);

/* Reads all that is left, if it `is_wanted`, and closes them. The histories stay. */
void jit_files_close(JitFiles *files, bool is_wanted);
