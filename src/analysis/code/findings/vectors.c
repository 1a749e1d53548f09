/* Floating-point loops that use less of the processor's vectors than there is. */
#include "analysis/code/findings/rules.h"

#define LEAST_SHARE 0.15
#define LEAST_OWN_OF_LOOP 0.9 /* the rest is in calls */
#define LEAST_FLOAT_OF_LOOP 0.5

static bool is_bound_at(const CodeInquiry *code, const HotLoop *hot, StoreWidth width)
{
    const CodeMix *mix = &hot->time->self;
    return hot->host->is_wanted && hot->loop->is_innermost &&
           share_of(mix->all.amount, hot->time->total) >= LEAST_OWN_OF_LOOP &&
           hot->loop->width == width && code_is_notable(code, mix->all, LEAST_SHARE) &&
           share_of(mix->by_class[CODE_FLOAT], mix->all.amount) >= LEAST_FLOAT_OF_LOOP;
}

static void report(const CodeInquiry *code, const HotLoop *hot, const char *kind,
                   const char *advice)
{
    const CodeRoutine *routine = hot->host->routine;
    Evidence top = {.host = hot->host};
    int64_t most = -1;
    for (uint32_t i = hot->loop->first; i <= hot->loop->last; i++) {
        int64_t self = hot->host->instructions[i].self.amount;
        if (routine->facts[i].loop == hot->id && routine->facts[i].class == CODE_FLOAT &&
            self > most) {
            top.instruction = i;
            most = self;
        }
    }
    uint32_t function_id;
    g_autofree char *where = evidence_describe(code, top, &function_id);
    code_report(code, kind, hot->time->self.all.amount, function_id,
                "is in a %s floating-point loop, as at %s, on a CPU with %" G_GINT64_FORMAT
                "-bit vectors. %s",
                code_width_phrase(hot->loop->width), where, code->inquiry->result->run.vector_bits,
                advice);
}

static const char *advice_for_scalar(const HotLoop *hot, bool is_rust)
{
    const CodeRoutine *routine = hot->host->routine;
    bool walks_array = false, calls = false;
    for (uint32_t i = hot->loop->first; i <= hot->loop->last; i++) {
        if (routine->facts[i].loop != hot->id)
            continue;
        walks_array |= routine->facts[i].access > ACCESS_STEADY;
        calls |= routine->instructions[i].flow == STORE_FLOW_CALL;
    }
    if (is_rust)
        return hot->loop->carries_float
                   ? "Each turn needs the last one's result: keep several independent sums or "
                     "values, and try -C target-cpu=native."
                   : "Use iterators rather than indices, and try -C target-cpu=native.";
    if (calls)
        return "Even a call that is seldom made prevents vectorising. If it is sqrt's, to set "
               "errno, try -O3 -march=native -ffast-math.";
    if (!hot->loop->carries_float)
        return "Try -O3 -march=native, with restrict on pointers that do not overlap.";
    if (walks_array)
        return "Each turn needs the last one's result: a sum is vectorised only with -ffast-math "
               "(and -O3 -march=native) or `omp simd reduction`.";
    return "Each turn needs the last one's result: work on several independent values at once, or "
           "if it is a sum, try -O3 -march=native -ffast-math.";
}

void find_narrow_loops(const CodeInquiry *code)
{
    int64_t bits = code->inquiry->result->run.vector_bits;
    g_autoptr(GArray) loops = code_profile_loops(code->profile);
    for (unsigned i = 0; i < loops->len; i++) {
        const HotLoop *hot = &g_array_index(loops, HotLoop, i);
        uint32_t function_id = hot->host->routine->stored->function_id;
        bool is_rust = code_is_written_in(code, function_id, ".rs");
        if (code_is_written_in(code, function_id, ".go")) /* Its compiler does not vectorise. */
            continue;
        if (bits >= 128 && is_bound_at(code, hot, STORE_WIDTH_SCALAR) &&
            !inquiry_has(code->inquiry, "scalar-loop"))
            report(code, hot, "scalar-loop", advice_for_scalar(hot, is_rust));
        if (bits >= 256 && is_bound_at(code, hot, STORE_WIDTH_128) &&
            !inquiry_has(code->inquiry, "narrow-vectors"))
            report(code, hot, "narrow-vectors",
                   is_rust ? "If it need not run on older ones, try -C target-cpu=native."
                           : "If it need not run on older ones, try -march=native.");
    }
}
