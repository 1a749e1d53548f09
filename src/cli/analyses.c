#include "cli/analyses.h"

#include <stddef.h>

#define ALWAYS_ON SIZE_MAX

typedef struct {
    const char *name;
    size_t flag; /* its place in Analyses */
    const char *purpose;
    const char *vtune_names[3];
    bool suits_debugger;
} Analysis;

static const Analysis known[] = {
    {"hotspots", ALWAYS_ON, "CPU time by stack and line; always on"},
    {"threading",
     offsetof(Analyses, threading),
     "waits, locks and their holders, and the critical path",
     {"concurrency", "locksandwaits"},
     .suits_debugger = true},
    {"io", offsetof(Analyses, io), "bytes and blocked time by file, pipe and socket",
     .suits_debugger = true},
    {"calls", offsetof(Analyses, calls), "how often each function calls each other"},
    {"heap", offsetof(Analyses, heap), "allocations, the peak and leaks", {"memory-consumption"}},
    {"hardware",
     offsetof(Analyses, hardware),
     "cycles, cache misses and other events",
     {"uarch-exploration"}},
    {"regions", offsetof(Analyses, regions), "the tasks and frames that are marked with ITT",
     .suits_debugger = true},
    {"mpi", offsetof(Analyses, mpi), "MPI calls and messages, and which rank waits for which"},
};

static const Choice samplers[] = {
    [SAMPLER_AUTO] = {"auto", "the best that the machine and the program allow"},
    [SAMPLER_KERNEL] = {"kernel", "perf events, from outside the program"},
    [SAMPLER_AGENT] = {"agent", "a preloaded library, for any depth of stack"},
    [SAMPLER_PTRACE] = {"ptrace", "for static and running programs, without perf events"},
    {0},
};

static void add_analyses(GArray *choices)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        choices_append(choices, (Choice){known[i].name, known[i].purpose});
}

static void add_debug_analyses(GArray *choices)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (known[i].suits_debugger)
            choices_append(choices, (Choice){known[i].name, known[i].purpose});
}

/* A process can have only one tracer. */
static void add_samplers_but_ptrace(GArray *choices)
{
    for (SamplerChoice sampler = 0; samplers[sampler].name; sampler++)
        if (sampler != SAMPLER_PTRACE)
            choices_append(choices, samplers[sampler]);
}

const Choices analysis_choices = {"Analyses", add_analyses, .are_joined = true};
const Choices sampler_choices = {"Samplers", .more = samplers};
const Choices debug_analysis_choices = {"Analyses", add_debug_analyses, .are_joined = true};
const Choices sampler_choices_but_ptrace = {"Samplers", add_samplers_but_ptrace};

static const Analysis *find(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (g_str_equal(name, known[i].name) || g_strv_contains(known[i].vtune_names, name))
            return &known[i];
    return NULL;
}

char *analyses_take(char **lists, Analyses *analyses)
{
    g_autofree char *list = lists ? g_strjoinv(",", lists) : NULL;
    g_auto(GStrv) names = g_strsplit(list ?: "", ",", 0);
    for (char **name = names; *name; name++) {
        const Analysis *analysis = find(*name);
        if (!analysis) {
            g_autofree char *all = choices_join(&analysis_choices, "and");
            return g_strdup_printf("there is no analysis '%s': choose from %s.", *name, all);
        }
        if (analysis->flag != ALWAYS_ON)
            G_STRUCT_MEMBER(bool, analyses, analysis->flag) = true;
    }
    return NULL;
}

char *analyses_take_sampler(const char *name, SamplerChoice *choice)
{
    for (*choice = 0; samplers[*choice].name; ++*choice)
        if (g_str_equal(name ?: "auto", samplers[*choice].name))
            return NULL;
    g_autofree char *all = choices_join(&sampler_choices, "or");
    return g_strdup_printf("there is no sampler '%s': choose %s.", name, all);
}
