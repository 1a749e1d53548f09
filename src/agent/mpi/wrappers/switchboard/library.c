#include "agent/mpi/wrappers/switchboard/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

/* A soname promises an ABI. Open MPI 1.10, though, had the number that MPICH has now. */
static const struct {
    const char *soname;
    bool is_open_mpi;
} known[] = {
    {"libmpi.so.40", true},
    {"libmpich.so.12", false},
    {"libmpi.so.12", false}, /* MPICH from source, MVAPICH and Intel MPI */
    {"libmpi_cray.so.12", false},
};

/* Every MPI has this one, and neither Dwell nor another tool has a reason to stand in for it. */
static const char landmark[] = "PMPI_Get_version";

/* Where the program's calls would have been looked up. */
static void *scope;
static const char *first_called;

typedef struct {
    size_t skipped;
    char path[PATH_MAX];
} Object;

static int copy_path(struct dl_phdr_info *info, size_t size __attribute__((unused)), void *data)
{
    Object *object = data;
    if (object->skipped-- > 0)
        return false;
    snprintf(object->path, sizeof(object->path), "%s", info->dlpi_name);
    return true;
}

static bool is_another_objects(const void *function)
{
    Dl_info theirs, ours;
    return function && dladdr(function, &theirs) && dladdr(&scope, &ours) &&
           theirs.dli_fbase != ours.dli_fbase;
}

/* The first object that brings the function with it is the plug-in that needed it. It is kept open,
 * as calls will lead into it. dlopen must not be called while the list of objects is locked. */
static void *open_plugin(const char *name)
{
    for (size_t index = 0;; index++) {
        Object object = {.skipped = index};
        if (!dl_iterate_phdr(copy_path, &object))
            return NULL;
        /* The program's own handle would lead back here. */
        void *handle = object.path[0] ? dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
        if (!handle)
            continue;
        if (is_another_objects(dlsym(handle, name)))
            return handle;
        dlclose(handle);
    }
}

/* A real MPI comes before another plug-in's serial stand-in for one. */
bool library_locate(const char *name)
{
    first_called = name;
    scope = dlsym(RTLD_NEXT, name) || dlsym(RTLD_NEXT, landmark)
                ? RTLD_NEXT
                : open_plugin(landmark) ?: open_plugin(name);
    return scope;
}

void *library_function(const char *name)
{
    return dlsym(scope, name);
}

void *library_variable(const char *name)
{
    return dlsym(RTLD_DEFAULT, name) ?: dlsym(scope, name);
}

const char *library_wrappers(void)
{
    void *in_use = library_function(landmark);
    bool is_open_mpi = library_function("ompi_mpi_comm_world");
    for (size_t i = 0; in_use && i < sizeof(known) / sizeof(*known); i++) {
        if (known[i].is_open_mpi != is_open_mpi)
            continue;
        void *handle = dlopen(known[i].soname, RTLD_LAZY | RTLD_NOLOAD);
        if (handle && dlsym(handle, landmark) == in_use)
            return is_open_mpi ? "libdwell-mpi-openmpi.so" : "libdwell-mpi-mpich.so";
    }
    return NULL;
}

const char *library_path(void)
{
    Dl_info info;
    void *function = library_function(landmark) ?: library_function(first_called);
    return dladdr(function, &info) ? info.dli_fname : "";
}
