/* The one library that is preloaded, whatever the MPI. It does nothing until a process makes its
 * first MPI call. Then it leads each name to the wrappers for that MPI, or else straight on.
 *
 * Threads that get here together all do the same, so there is no lock to order with the loader's.
 */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "agent/mpi/ledger/ledger.h"
#include "agent/mpi/wrappers/switchboard/library.h"
#include "agent/mpi/wrappers/switchboard/line.h"
#include "agent/mpi/wrappers/switchboard/withdrawal.h"
#include "agent/mpi/wrappers/wrap.h"

/* A process must start even if a script has taken the agent out of LD_PRELOAD. */
#pragma weak dwell_mpi_warn

/* For a program that has seen such a name before it was withdrawn. */
static int absent(void)
{
    enum {
        SOME_ERROR = 15
    };
    return SOME_ERROR;
}

static void *refuse(const char *reason, const char *advice)
{
    char kept[PATH_MAX], message[2 * PATH_MAX];
    snprintf(kept, sizeof(kept), "%s", reason); /* dlerror's lasts only until the next look-up */
    snprintf(message, sizeof(message), "MPI calls into %s were not recorded: %s. %s",
             library_path(), kept, advice);
    if (dwell_mpi_warn)
        dwell_mpi_warn("mpi-library", message);
    return NULL;
}

static void *open_beside_self(const char *name)
{
    Dl_info self;
    if (!dladdr(switchboard_lines, &self))
        return NULL;
    char path[PATH_MAX];
    int folder_length = basename(self.dli_fname) - self.dli_fname;
    snprintf(path, sizeof(path), "%.*s%s", folder_length, self.dli_fname, name);
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static void *open_wrappers(void)
{
    static const char supported[] = "Use Open MPI 3 or later, or an MPI with MPICH's ABI.";
    const char *name = library_wrappers();
    if (!name)
        return refuse("Dwell does not know that MPI", supported);
    void *wrappers = open_beside_self(name);
    if (!wrappers)
        return refuse(dlerror(), "Build Dwell where pkg-config finds that MPI.");
    __typeof__(dwell_wrappers_open) *start = dlsym(wrappers, "dwell_wrappers_open");
    if (!start || !start(library_function, library_variable))
        return refuse("it lacks a part of MPI 3", supported);
    return wrappers;
}

static void connect_line(Line *line, void *wrappers)
{
    char symbol[NAME_MAX];
    snprintf(symbol, sizeof(symbol), "dwell_%s", line->name);
    void *next = library_function(line->name);
    Wrap *wrap = next && wrappers ? dlsym(wrappers, symbol) : NULL;
    if (wrap) {
        wrap->next = next;
        line->slot = wrap->wrapper;
    } else if (!next || !wrappers) {
        line->slot = next ?: absent;
    }
    line->state = !next ? LINE_ABSENT : !wrappers ? LINE_IDLE : wrap ? LINE_WRAPPED : LINE_TOO_NEW;
}

static bool connect_all(const char *first_called)
{
    if (!library_locate(first_called))
        return false;
    void *wrappers = open_wrappers();
    for (Line *line = switchboard_lines; line->name; line++)
        connect_line(line, wrappers);
    withdraw_idle_names();
    return true;
}

static void pass_on_unrecorded(Line *line)
{
    char message[256];
    snprintf(message, sizeof(message),
             "Calls such as %s were not recorded, as Dwell was built with an older version of this "
             "MPI. Build it with the one that the program uses.",
             strchr(line->name, 'M'));
    if (dwell_mpi_warn)
        dwell_mpi_warn("mpi-version", message);
    line->slot = library_function(line->name);
}

void *switchboard_connect(Line *line)
{
    int saved_errno = errno;
    bool is_connected = line->state != LINE_UNKNOWN || connect_all(line->name);
    if (line->state == LINE_TOO_NEW)
        pass_on_unrecorded(line);
    dlerror(); /* what was not found is none of the program's business */
    errno = saved_errno;
    return is_connected ? line->slot : absent;
}
