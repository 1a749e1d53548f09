#include "analysis/callers.h"
#include "analysis/code/findings/rules.h"

#define LEAST_ROUTINE_SHARE 0.02
#define LEAST_SAMPLES 40
#define LEAST_ELAPSED_SHARE 0.05

static const char *const system_folders[] = {"/usr/lib",      "/usr/bin/", "/usr/sbin/",
                                             "/usr/include/", "/lib",      "/bin/",
                                             "/sbin/",        "/rustc/",   NULL};

bool routine_is_changeable(const Result *result, const StoreRoutine *routine)
{
    const StoreModule *module = &result->modules[routine->module_id];
    const ResultFunction *function = &result->functions[routine->function_id];
    /* A static program has the C library and the compiler's helpers within it. */
    bool is_reserved = g_str_has_prefix(function->name, "__") && !strstr(function->name, "_MOD_") &&
                       !function->file_id;
    return module->path && !starts_with_any(module->path, system_folders) && !is_reserved &&
           !strstr(module->path, "/site-packages/") && module->name[0] != '[' &&
           !g_str_has_prefix(module->name, "libdwell-");
}

bool code_is_written_in(const CodeInquiry *code, uint32_t function_id, const char *suffix)
{
    const Result *result = code->inquiry->result;
    uint32_t file_id = result->functions[function_id].file_id;
    return file_id && g_str_has_suffix(result->files[file_id].path, suffix);
}

Evidence evidence_gather(const CodeInquiry *code, InstructionTest *test)
{
    Evidence evidence = {0};
    int64_t most = 0;
    for (uint32_t id = 1; id < code->profile->routine_count; id++) {
        const RoutineTime *host = &code->profile->routines[id];
        for (uint32_t i = 0; host->is_wanted && i < host->routine->count; i++) {
            Weight self = host->instructions[i].self;
            if (self.amount == 0 || !test(host->routine, i))
                continue;
            weight_add(&evidence.all, self);
            if (self.amount > most)
                evidence = (Evidence){evidence.all, host, i};
            most = MAX(most, self.amount);
        }
    }
    return evidence;
}

bool code_is_notable(const CodeInquiry *code, Weight weight, double least_share)
{
    return weight.samples >= LEAST_SAMPLES &&
           is_notable(weight.amount, least_share, code->inquiry->cpu_ns) &&
           is_notable(weight.amount, LEAST_ELAPSED_SHARE, code->inquiry->elapsed_ns);
}

void code_report(const CodeInquiry *code, const char *kind, int64_t ns, uint32_t function_id,
                 const char *format, ...)
{
    const Inquiry *inquiry = code->inquiry;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *rest = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    /* Faster code would save only a part of that time. */
    double share = MIN(share_of(ns, inquiry->cpu_ns), 1);
    int64_t cost_ns = (int64_t)(share * (double)MIN(inquiry->cpu_ns, inquiry->elapsed_ns) / 2);
    inquiry_add(inquiry, (Finding){kind, NULL, cost_ns, "annotate", function_id},
                "An estimated %s of the CPU time %s", percent_of(ns, inquiry->cpu_ns).text, rest);
}

char *evidence_describe(const CodeInquiry *code, Evidence evidence, uint32_t *function_id)
{
    const Result *result = code->inquiry->result;
    const CodeRoutine *routine = evidence.host->routine;
    const StoreInstruction *instruction = &routine->instructions[evidence.instruction];
    ResultFrame place = code_place_of(routine, evidence.instruction);
    /* The line to change is the user's own, rather than one that it inlines from a header. */
    for (uint32_t outer = code_origin(routine, instruction->origin)->parent;
         outer && place.file_id &&
         starts_with_any(result->files[place.file_id].path, system_folders);
         outer = code_origin(routine, outer)->parent)
        place = code_origin(routine, outer)->frame;
    *function_id = place.function_id;
    g_autofree char *where = code_frame_phrase(result, place);
    return g_strdup_printf("`%s` in %s", instruction->text, where);
}

bool find_code_faults(const Inquiry *inquiry, GError **error)
{
    const Result *result = inquiry->result;
    if (result->routine_count <= 1)
        return true;
    g_autoptr(CodeProfile) profile = code_profile_new(inquiry->selection);
    code_profile_keep_hot(profile, LEAST_ROUTINE_SHARE);
    for (uint32_t id = 1; id < profile->routine_count; id++)
        profile->routines[id].is_wanted &= routine_is_changeable(result, &result->routines[id]);
    if (!code_profile_weigh(profile, error))
        return false;
    CodeInquiry code = {inquiry, profile};
    find_unoptimised_code(&code);
    find_slow_instructions(&code);
    find_narrow_loops(&code);
    return find_contended_atomics(&code, error);
}
