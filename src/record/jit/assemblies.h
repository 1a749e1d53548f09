/* The precompiled .NET assemblies that a process has mapped, whose code no perf map names. */
#pragma once

#include "record/jit/home.h"
#include "record/procfs.h"
#include "symbols/jit/history.h"

/* The files themselves, which all processes share. */
typedef struct AssemblyFiles AssemblyFiles;

AssemblyFiles *assembly_files_new(void);
void assembly_files_free(AssemblyFiles *files);

typedef struct Assemblies Assemblies;

Assemblies *assemblies_new(AssemblyFiles *files);
void assemblies_free(Assemblies *assemblies);

bool is_path_of_assembly(const char *path);

/* Takes note of an executable mapping, if it is a new one of such an assembly. */
void assemblies_add(Assemblies *assemblies, const Home *home, const ProcMapping *mapping);
unsigned assemblies_count(const Assemblies *assemblies);

/* NULL if none has a method there. It lasts as long as the files. */
const JitCode *assemblies_find(const Assemblies *assemblies, uint64_t address);
