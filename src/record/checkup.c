#include "record/checkup.h"

#include <dlfcn.h>
#include <unistd.h>

#include "record/agent/agent_file.h"
#include "record/agent/agent_link.h"
#include "record/clock.h"
#include "record/hardware/offer.h"
#include "record/kernel/kernel_symbols.h"
#include "record/kernel/perf_rings.h"
#include "record/mapped_file.h"
#include "record/procfs.h"
#include "record/ptrace/ptrace_source.h"
#include "record/recording.h"
#include "record/system/system_access.h"
#include "record/watch/watchpoint.h"
#include "symbols/symbols.h"

static void check_clear(void *data)
{
    Check *check = data;
    g_free(check->finding);
    g_free(check->remedy);
}

G_GNUC_PRINTF(5, 6)
static void add(GArray *checks, const char *subject, CheckVerdict verdict, const char *remedy,
                const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Check check = {subject, verdict, g_strdelimit(g_strdup_vprintf(format, arguments), "\n", ' '),
                   g_strdup(remedy)};
    va_end(arguments);
    g_array_append_val(checks, check);
}

static void check_perf_events(GArray *checks, const PerfAccess *access)
{
    if (access->allowed) {
        add(checks, "perf events", CHECK_FINE, NULL,
            "Allowed: `dwell run` uses the kernel sampler, with precise CPU time, and can attach.");
        return;
    }
    add(checks, "perf events", CHECK_LIMITED, access->remedy,
        "Denied: %s. So `dwell run` uses the agent, at no more than the kernel's tick of %d Hz.",
        access->denial, (int)(NS_PER_SECOND / MAX(clock_tick_ns(), 1)));
}

static void check_ptrace(GArray *checks, const PerfAccess *access)
{
    const char *denial = ptrace_source_denial();
    if (!denial)
        add(checks, "ptrace", CHECK_FINE, NULL,
            "Allowed: without perf events, it samples static and Go programs, and serves -p.");
    else if (!access->allowed)
        add(checks, "ptrace", CHECK_LIMITED, NULL,
            "Denied: %s. So Dwell can neither attach nor sample static programs. In Docker, add "
            "--cap-add SYS_PTRACE.",
            denial);
}

static void check_kernel_time(GArray *checks, const PerfAccess *access)
{
    if (access->sees_kernel)
        add(checks, "kernel time", CHECK_FINE, NULL, "Sampled, and charged to the calling code.");
    else
        add(checks, "kernel time", CHECK_LIMITED, "sudo sysctl kernel.perf_event_paranoid=1",
            "Counted, but shown as [not sampled], without the calling code.");
}

static void check_kernel_names(GArray *checks)
{
    g_autofree char *denial = kernel_symbols_denial();
    if (denial)
        add(checks, "kernel names", CHECK_LIMITED, NULL, "Unknown: %s", denial);
    else
        add(checks, "kernel names", CHECK_FINE, NULL, "Its functions and modules are named.");
}

static void check_whole_system(GArray *checks)
{
    g_autofree char *denial = system_access_denial();
    g_autofree char *blindness = system_access_blindness();
    if (denial)
        add(checks, "whole system", CHECK_LIMITED, "sudo dwell run --system",
            "No --system or --cgroup: %.*s", (int)strcspn(denial, "\n"), denial);
    else if (blindness)
        add(checks, "whole system", CHECK_LIMITED, NULL, "No --system: %s", blindness);
    else
        add(checks, "whole system", CHECK_FINE, NULL, "--system and --cgroup are allowed.");
}

static void check_locked_memory(GArray *checks)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(PerfRings) rings = perf_rings_new(&error);
    size_t wanted_kib = perf_rings_wanted_size() / 1024;
    g_autofree char *remedy = g_strdup_printf("sudo sysctl kernel.perf_event_mlock_kb=%zu",
                                              wanted_kib + (size_t)getpagesize() / 1024);
    size_t kib = rings ? perf_rings_size(rings) / 1024 : 0;
    if (!rings)
        add(checks, "locked memory", CHECK_LIMITED, remedy, "Too little: %s", error->message);
    else if (kib < wanted_kib)
        add(checks, "locked memory", CHECK_LIMITED, remedy,
            "Buffers of %zu KiB a CPU, not %zu (see `ulimit -l`): a busy run may lose samples.",
            kib, wanted_kib);
    else
        add(checks, "locked memory", CHECK_FINE, NULL, "Buffers of %zu KiB a CPU.", kib);
}

static void check_rate(GArray *checks)
{
    int64_t limit = 0;
    if (!procfs_setting("kernel/perf_event_max_sample_rate", &limit))
        return;
    if (limit >= RECORDING_FREQUENCY_LIMIT)
        add(checks, "sampling rate", CHECK_FINE, NULL, "Any up to -F %d.",
            RECORDING_FREQUENCY_LIMIT);
    else
        add(checks, "sampling rate", CHECK_LIMITED,
            "sudo sysctl kernel.perf_event_max_sample_rate=100000",
            "The kernel pauses sampling above %d Hz.", (int)limit);
}

static void check_pmu(GArray *checks, const PerfAccess *access)
{
    g_autoptr(Pmus) pmus = pmus_read();
    g_autofree char *problem = offer_problem(pmus, access, "cycles,instructions");
    if (problem) {
        add(checks, "PMU", CHECK_LIMITED, NULL, "No hardware events: %s.", problem);
        return;
    }
    for (guint i = 0; i < pmus->cores->len; i++) {
        const Pmu *core = pmus->cores->pdata[i];
        const PipelineModel *model = pmu_pipeline_model(core);
        add(checks, "PMU", CHECK_FINE, NULL,
            "%s has hardware events, with %s samples and %s%s. `dwell stat --list` names them.",
            core->name, core->most_precise > 0 ? "precise" : "no precise",
            model ? "top-down for " : "no top-down", model ? model->title : "");
    }
}

static void check_watchpoints(GArray *checks, const PerfAccess *access)
{
    g_autoptr(GError) error = NULL;
    unsigned registers = watchpoint_count_registers(access, &error);
    if (registers == 0)
        add(checks, "watchpoints", CHECK_LIMITED, NULL, "No --watch: %s", error->message);
    else
        add(checks, "watchpoints", CHECK_FINE, NULL,
            "--watch has %u debug registers, each for up to %d bytes.", registers,
            WATCHPOINT_WIDEST);
}

static void note_arrival(void *arrived, WireHeader *record, size_t size)
{
    (void)size;
    *(bool *)arrived |= record->type == WIRE_STARTED;
}

static bool agent_answers(GError **error)
{
    g_autoptr(AgentLink) link = agent_link_new(WIRE_SAMPLING, NS_PER_SECOND, error);
    if (!link)
        return false;
    g_autofree char **environment = g_new(char *, wire_environment_room(environ, &link->ticket));
    wire_environment_add(environ, &link->ticket, WIRE_64_BIT, environment);
    char *command[] = {"/bin/sh", "-c", ":", NULL};
    bool arrived = false;
    if (!g_spawn_sync(NULL, command, environment, G_SPAWN_DEFAULT, NULL, NULL, NULL, NULL, NULL,
                      error))
        return false;
    agent_link_collect(link);
    agent_link_deliver(link, note_arrival, &arrived);
    return arrived;
}

static void check_agent(GArray *checks, const PerfAccess *access)
{
    g_autoptr(GError) error = NULL;
    if (agent_answers(&error))
        add(checks, "agent", CHECK_FINE, NULL,
            "Loads into programs, and unwinds deep stacks whole.");
    else
        add(checks, "agent",
            access->allowed || !ptrace_source_denial() ? CHECK_LIMITED : CHECK_BROKEN, NULL,
            "Unusable: %s",
            error ? error->message : "it did not load into /bin/sh. Build Dwell on this machine.");
}

static void check_32_bit(GArray *checks)
{
    g_autofree char *agent = agent_file_find(0, NULL);
    g_autofree char *twin = agent ? agent_file_32_bit_twin(agent) : NULL;
    if (twin)
        add(checks, "32-bit", CHECK_FINE, NULL, "The agent is built for 32-bit programs too.");
    else
        add(checks, "32-bit", CHECK_LIMITED, NULL,
            "Such programs are sampled only from outside, with no waits or "
            "I/O. " AGENT_FILE_32_BIT_REMEDY);
}

static bool has_wrappers(const char *mpi)
{
    g_autofree char *agent = agent_file_find(0, NULL);
    g_autofree char *folder = g_path_get_dirname(agent ?: "");
    g_autofree char *path = g_strdup_printf("%s/" AGENT_FILE_PREFIX "mpi-%s.so", folder, mpi);
    return agent && access(path, R_OK) == 0;
}

static void check_mpi(GArray *checks)
{
    const char *open_mpi = "Open MPI (libmpi.so.40)";
    const char *mpich = "MPICH or another of its ABI (libmpich.so.12, libmpi.so.12)";
    bool has_open_mpi = has_wrappers("openmpi");
    bool has_mpich = has_wrappers("mpich");
    if (has_open_mpi && has_mpich)
        add(checks, "MPI", CHECK_FINE, NULL, "Calls are recorded in programs that link %s, %s.",
            open_mpi, mpich);
    else if (has_open_mpi || has_mpich)
        add(checks, "MPI", CHECK_LIMITED, NULL,
            "Calls are recorded only in programs that link %s. For %s, build Dwell with its "
            "headers installed.",
            has_mpich ? mpich : open_mpi, has_mpich ? "Open MPI" : "MPICH");
    else
        add(checks, "MPI", CHECK_LIMITED, NULL,
            "No calls are recorded. Build Dwell with -Dmpi=enabled, and the headers of Open MPI "
            "or MPICH installed.");
}

static void check_library_names(GArray *checks)
{
    Dl_info library = {0};
    dladdr((void *)getpid, &library);
    OpenedFile file = mapped_file_open(&(MappedFile){.path = library.dli_fname});
    if (file.image) {
        g_autoptr(Symbols) symbols = symbols_open(file.image, file.path, NULL, SYMBOLS_FULL);
        SymbolsStatus status = symbols_status(symbols);
        if (status.source == SYMBOLS_FROM_DWARF)
            add(checks, "debug data", CHECK_FINE, NULL, "The C library has names and lines.");
        else
            add(checks, "debug data", CHECK_LIMITED, status.remedy,
                "The C library has no lines, and its inner functions may have no names.");
    }
    opened_file_clear(&file);
}

GArray *checkup_run(void)
{
    GArray *checks = g_array_new(false, false, sizeof(Check));
    g_array_set_clear_func(checks, check_clear);
    PerfAccess access = perf_access_probe();
    check_perf_events(checks, &access);
    if (access.allowed) {
        check_kernel_time(checks, &access);
        if (access.sees_kernel)
            check_kernel_names(checks);
        check_whole_system(checks);
        check_locked_memory(checks);
        check_rate(checks);
        check_pmu(checks, &access);
        check_watchpoints(checks, &access);
    }
    check_agent(checks, &access);
    if (ARCH_ELF_MACHINE == EM_X86_64)
        check_32_bit(checks);
    check_ptrace(checks, &access);
    check_mpi(checks);
    check_library_names(checks);
    perf_access_clear(&access);
    return checks;
}
