#include "symbols/jit/spelling.h"

#define UNKNOWN_RUNTIME "[jit]"

// clang-format off
#define SPELLERS(X) \
    X(dotnet_speller) \
    X(mono_speller) \
    X(node_speller) \
    X(java_speller) \
    X(python_speller)

// clang-format on

#define DECLARE(speller) extern const JitSpeller speller;
#define LIST(speller) &(speller),
SPELLERS(DECLARE)
static const JitSpeller *const spellers[] = {SPELLERS(LIST) NULL};

JitRuntimes jit_runtimes_of_file(const char *path)
{
    const char *slash = strrchr(path, '/');
    JitRuntimes runtimes = 0;
    for (unsigned i = 0; spellers[i]; i++)
        for (const char *const *mark = spellers[i]->marks; mark && *mark; mark++)
            runtimes |= (JitRuntimes)g_pattern_match_simple(*mark, slash ? slash + 1 : path) << i;
    return runtimes;
}

/* The runtimes that are present have the first say. */
static JitSpelling spell(const char *name, JitRuntimes present, GStringChunk *text)
{
    for (int is_present = 1; is_present >= 0; is_present--) {
        for (unsigned i = 0; spellers[i]; i++) {
            JitSpelling spelling = {.module = UNKNOWN_RUNTIME, .function = name};
            if ((int)(present >> i & 1) == is_present &&
                spellers[i]->spell(name, is_present, text, &spelling))
                return spelling;
        }
    }
    return (JitSpelling){.module = UNKNOWN_RUNTIME, .function = name};
}

const char *jit_spell(const JitFrame *frames, size_t count, JitRuntimes present, GStringChunk *text,
                      GArray *out)
{
    const char *module = NULL;
    for (const JitFrame *frame = frames; frame < frames + count; frame++) {
        JitSpelling spelling = spell(frame->name, present, text);
        module = module ?: spelling.module;
        const char *home = spelling.file ?: frame->function_file;
        bool has_line = (frame->file ?: home) && !spelling.ignores_lines;
        SymbolFrame spelled = {spelling.function,
                               spelling.signature,
                               home,
                               spelling.line,
                               has_line && frame->file ? frame->file : home,
                               has_line ? frame->line : 0};
        g_array_append_val(out, spelled);
    }
    return module;
}
