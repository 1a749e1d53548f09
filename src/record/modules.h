/* The files whose code ran: each is opened once, however many processes map it. */
#pragma once

#include "record/kernel/kernel_location.h"
#include "record/kernel/kernel_symbols.h"
#include "record/mapped_file.h"
#include "unwind/module.h"
#include "wire/runtimes.h"

/* Modules that stand for no file. Their locations have no address of any meaning. */
enum {
    MODULE_ANONYMOUS, /* code made at run time */
    MODULE_NOT_SAMPLED,
    MODULE_TRUNCATED,
    MODULE_KERNEL,
    MODULE_NO_STACK,
    MODULE_PROBE,
    MODULE_RECORDER,
    MODULE_FIRST_FILE,
};

/* The addresses of MODULE_KERNEL that are not the kernel's, but stand-ins. */
typedef enum {
    KERNEL_ENTRY,
    KERNEL_HARD_INTERRUPT,
    KERNEL_SOFT_INTERRUPT,
} KernelStandIn;

/* Never changes once made, so any thread may read it. */
typedef struct {
    uint32_t id;
    char *name;
    OpenedFile file;
    EhFrame eh_frame;
    EhFrame *with_debug_frame; /* the same and more, or NULL. The agent has no such table */
    bool has_go_table;
    GoTable go_table;
    bool is_agent;
    Runtime runtime;               /* that it holds, or RUNTIME_COUNT */
    bool is_generated;             /* a runtime's, with names; only a namer makes these */
    KernelSymbols *kernel_symbols; /* NULL unless it is part of the kernel */
} Module;

typedef struct Modules Modules;

Modules *modules_new(void);
void modules_free(Modules *modules);

/* Never NULL: a file that cannot be read gives a module without an image. */
const Module *modules_open(Modules *modules, const MappedFile *file);

/* The same for a file that the caller has looked for, and which is named as in `path`. One build,
 * reached by two paths, is one module. Takes `opened`. */
const Module *modules_adopt(Modules *modules, const char *path, OpenedFile opened);

const Module *modules_get(const Modules *modules, uint32_t id);
uint32_t modules_count(const Modules *modules);

/* Has `watcher` told of each process's mapping that is opened. NULL ends `context`'s watch. */
typedef void ModuleWatcher(void *context, const Module *module, pid_t pid);
void modules_watch(Modules *modules, ModuleWatcher *watcher, void *context);

KernelSymbols *modules_kernel_symbols(const Modules *modules);

/* The bytes of the segment that holds a link-time address; none if they cannot be unwound. */
Span module_code_at(const Module *module, uint64_t address);

/* Where the function that holds a link-time address starts, going by the unwind tables. Code that
 * they do not cover counts as one function up to the next that they do. */
uint64_t module_function_start(const Module *module, uint64_t address);
