/* Floating-point loops that use less of the processor's vectors than there is. */
#include "analysis/code/findings/rules.h"

#define LEAST_SHARE 0.2
#define LEAST_FLOAT_OF_LOOP 0.5

static bool is_bound_at(const CodeInquiry *code, const HotLoop *hot, StoreWidth width)
{
    const CodeMix *mix = &hot->time->self;
    return hot->host->is_wanted && hot->loop->is_innermost && !hot->loop->makes_calls &&
           hot->loop->width == width && code_is_notable(code, mix->all, LEAST_SHARE) &&
           share_of(mix->by_class[CODE_FLOAT], mix->all.amount) >= LEAST_FLOAT_OF_LOOP;
}

static void report(const CodeInquiry *code, const HotLoop *hot, const char *kind,
                   const char *advice)
{
    const Result *result = code->inquiry->result;
    const CodeRoutine *routine = hot->host->routine;
    const StoreInstruction *top = NULL;
    int64_t most = -1;
    for (uint32_t i = hot->loop->first; i <= hot->loop->last; i++) {
        int64_t self = hot->host->instructions[i].self.amount;
        if (routine->facts[i].loop == hot->id && routine->facts[i].class == CODE_FLOAT &&
            self > most) {
            top = &routine->instructions[i];
            most = self;
        }
    }
    if (!top)
        return;
    uint32_t function_id = hot->loop->place.function_id;
    g_autofree char *place = code_loop_place(result, routine, hot->loop);
    code_report(
        code, kind, hot->time->self.all.amount, function_id,
        "is in a %s floating-point loop in %s (%s), as at `%s`, on a CPU with %" G_GINT64_FORMAT
        "-bit vectors. %s",
        code_width_phrase(hot->loop->width), result->functions[function_id].name, place, top->text,
        result->run.vector_bits, advice);
}

static const char *advice_for_scalar(const HotLoop *hot)
{
    const CodeRoutine *routine = hot->host->routine;
    bool walks_array = false;
    for (uint32_t i = hot->loop->first; i <= hot->loop->last; i++)
        walks_array |=
            routine->facts[i].loop == hot->id && routine->facts[i].access > ACCESS_STEADY;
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
        if (bits >= 128 && is_bound_at(code, hot, STORE_WIDTH_SCALAR) &&
            !inquiry_has(code->inquiry, "scalar-loop"))
            report(code, hot, "scalar-loop", advice_for_scalar(hot));
        if (bits >= 256 && is_bound_at(code, hot, STORE_WIDTH_128) &&
            !inquiry_has(code->inquiry, "narrow-vectors"))
            report(code, hot, "narrow-vectors",
                   "If it need not run on older ones, try -march=native.");
    }
}
