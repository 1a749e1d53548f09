/* The input is a file that names code. The seeds have theirs in the range that is looked up. */
#include "fuzz.h"
#include "symbols/dotnet/ready_to_run.h"
#include "symbols/jit/jitdump.h"
#include "symbols/jit/perf_map.h"
#include "symbols/line_table.h"
#include "symbols/sections.h"
#include "symbols/unwind_table.h"

enum {
    CODE_START = 0x1000,
    CODE_END = 0x1100,
    CODE_STEP = 8,
    PIECE = 100, /* a growing file is read in pieces */
    ALL_RUNTIMES = 0x1f,
};

static void read_frames(const GArray *frames)
{
    for (guint i = 0; i < frames->len; i++) {
        const SymbolFrame *frame = &g_array_index(frames, SymbolFrame, i);
        g_assert_nonnull(frame->function);
        g_free(g_strconcat(frame->function, frame->signature ?: "", frame->function_file ?: "",
                           frame->file, NULL));
    }
}

static void spell(const JitFrame *frames, size_t count)
{
    g_autoptr(GStringChunk) text = g_string_chunk_new(256);
    g_autoptr(GArray) spelled = g_array_new(false, false, sizeof(SymbolFrame));
    /* The first runtime that is present may claim any name, so each gets its turn at being that. */
    for (JitRuntimes present = ALL_RUNTIMES; present; present = present << 1 & ALL_RUNTIMES)
        g_assert_nonnull(jit_spell(frames, count, present, text, spelled));
    g_assert_nonnull(jit_spell(frames, count, 0, text, spelled));
    read_frames(spelled);
}

static bool look_up_generated(const JitHistory *history)
{
    bool has_any = false;
    for (uint64_t address = CODE_START; address < CODE_END; address += (uint64_t)4 * CODE_STEP) {
        const JitEntry *entries[] = {jit_history_find_upcoming(history, address, -1),
                                     jit_history_find(history, address, INT64_MAX).present};
        for (size_t i = 0; i < G_N_ELEMENTS(entries); i++) {
            const JitEntry *entry = entries[i];
            if (!entry || !entry->code || (i > 0 && entry == entries[0]))
                continue;
            g_assert_true(address - entry->start < entry->size);
            JitFrame frames[JIT_INLINING_LIMIT];
            spell(frames, jit_code_frames(entry->code, address - entry->start, frames));
            has_any = true;
        }
    }
    return has_any;
}

static Span part_of(Span input, size_t start, size_t end)
{
    return (Span){input.bytes + start, MIN(end, input.size) - start};
}

bool fuzz_jitdump(Span input)
{
    g_autoptr(JitHistory) history = jit_history_new();
    g_autoptr(JitdumpReader) reader = jitdump_reader_new(history, NULL, NULL);
    for (size_t used = 0, end = 0; end < input.size;)
        used += jitdump_read(reader, part_of(input, used, end += PIECE));
    return look_up_generated(history) && !jitdump_problem(reader);
}

bool fuzz_perf_map(Span input)
{
    g_autoptr(JitHistory) history = jit_history_new();
    PerfMapReader reader = {history};
    for (size_t used = 0, end = 0; end < input.size; reader.time_ns++) {
        end += PIECE;
        used += perf_map_read(&reader, part_of(input, used, end), end >= input.size);
    }
    return look_up_generated(history) && reader.bad_lines == 0;
}

bool fuzz_ready_to_run(Span input)
{
    ReadyToRun *image = ready_to_run_open(input);
    if (!image)
        return false;
    size_t named = 0;
    for (uint64_t offset = 0; offset < MIN(input.size, 1024); offset += (uint64_t)2 * CODE_STEP) {
        g_autofree char *name = ready_to_run_name(image, offset);
        if (name)
            spell(&(JitFrame){name}, 1);
        named += name && g_str_has_prefix(name, "void [");
    }
    ready_to_run_free(image);
    return named > 0;
}

static ElfImage *open_image(Span input)
{
    g_autoptr(GBytes) content = g_bytes_new_static(input.bytes, input.size);
    return elf_image_from_bytes(content, NULL);
}

/* Headers, notes, .debug_frame, symbol tables, the linker's stubs, and Go's names. */
bool fuzz_elf(Span input)
{
    g_autoptr(ElfImage) image = open_image(input);
    if (!image)
        return false;
    EhFrame *table = unwind_table_with_debug_frame(image);
    g_clear_pointer(&table, unwind_table_free);
    g_autoptr(Symbols) symbols = symbols_open(image, "input", NULL, SYMBOLS_QUICK);
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(SymbolFrame));
    for (uint64_t address = CODE_START; address < CODE_END; address += CODE_STEP) {
        symbols_resolve(symbols, address, frames);
        g_free(symbols_name_address(symbols, address));
        Span routine = symbols_routine_at(symbols, address);
        g_free(g_memdup2(routine.bytes, routine.size));
    }
    read_frames(frames);
    return frames->len > 0;
}

bool fuzz_line_table(Span input)
{
    g_autoptr(ElfImage) image = open_image(input);
    g_autoptr(GString) problem = g_string_new(NULL);
    g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
    DwarfFile *file = image ? dwarf_file_open(image, "/", problem) : NULL;
    LineTable *table = file ? line_table_open(file, 0, NULL, strings) : NULL;
    SymbolFrame place = {0};
    for (uint64_t address = CODE_START; address < CODE_END; address += CODE_STEP) {
        line_table_locate(table, image, address, &place);
        line_table_file(table, (address - CODE_START) / CODE_STEP);
    }
    line_table_free(table);
    dwarf_file_free(file);
    return place.file && place.line;
}
