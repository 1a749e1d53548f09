#include "analysis/imported.h"

#include "analysis/table.h"
#include "store/timeless.h"

char *imported_explain_truncation(const Result *result, const Quality *quality)
{
    const StoreRun *run = &result->run;
    const StoreModule *module = &result->modules[quality->truncating_module];
    const char *place = module->name ?: "unknown code";
    if (!run->call_graph)
        return g_strdup("the imported file lacks their outer frames.");
    if (g_str_equal(run->call_graph, "none"))
        return g_strdup("perf recorded no callers. Record with `perf record --call-graph dwarf`.");
    if (g_str_equal(run->call_graph, "lbr"))
        return g_strdup("the processor keeps only the last 16 or 32 calls. Record with "
                        "--call-graph dwarf.");
    if (g_str_equal(run->call_graph, "fp"))
        return g_strdup_printf("their chain of frame pointers stops short, most often in %s. Build "
                               "that with -fno-omit-frame-pointer, or record with --call-graph "
                               "dwarf or `dwell run`.",
                               place);
    if (run->out_of_stack_samples * 2 >= quality->truncated_samples)
        return g_strdup_printf("perf copied only %.0f KB of each. Record with --call-graph "
                               "dwarf,65528 or `dwell run`.",
                               (double)MAX(run->stack_bytes, 0) / 1024);
    return g_strdup_printf("most stop in %s, %s.", place,
                           module->problem ? "whose file, with its unwind tables, is missing"
                                           : "which has no unwind tables or frame pointers there");
}

const char *imported_stack_method(const StoreRun *run)
{
    if (store_run_is_timeless(run))
        return NULL;
    if (!run->call_graph || g_str_equal(run->call_graph, "dwarf"))
        return "unwound";
    return g_str_equal(run->call_graph, "none") ? "not recorded"
           : g_str_equal(run->call_graph, "fp") ? "from frame pointers"
                                                : "from the processor's record";
}

void imported_warn_of_grade(const StoreRun *run, GPtrArray *warnings)
{
    if (run->call_graph && run->sees_kernel == 0)
        messages_add(warnings, "perf sampled only user code, so CPU time leaves out the kernel's. "
                               "To see that too, record with sudo.");
}
