/* Drives src/symbols for the tests: symbolize [OPTION...] FILE < REQUESTS
 *
 * FILE may be "[vdso]". Each request is a line, and so is its answer, with tabs between fields:
 *
 *   ADDRESS          in hex: six fields for each frame, outermost first
 *   status           source, debug file, problem, remedy
 *   image            build-id, whether native, entry, whether overwritten
 *   offset OFFSET    the link-time address of a mapping at that file offset
 *   spans ADDRESS    address and size of its segment; address and length of the unwind index
 *   read ADDRESS     the byte there
 */
#include "symbols/sections.h"
#include "symbols/symbols.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static gboolean quick;
static gboolean timed;
static char *root;
static char *seen_at;
static int cancel_after_ms = -1;

static const GOptionEntry OPTIONS[] = {
    {"quick", 0, 0, G_OPTION_ARG_NONE, &quick, "Use only the file's symbol tables", NULL},
    {"time", 0, 0, G_OPTION_ARG_NONE, &timed, "Print times in place of frames", NULL},
    {"root", 0, 0, G_OPTION_ARG_FILENAME, &root, "The program's root", "FOLDER"},
    {"path", 0, 0, G_OPTION_ARG_FILENAME, &seen_at, "Where the program sees the file", "PATH"},
    {"cancel-after", 0, 0, G_OPTION_ARG_INT, &cancel_after_ms, "Cancel downloads", "MS"},
    {0},
};

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static void print_frames(Symbols *symbols, uint64_t address)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(SymbolFrame));
    symbols_resolve(symbols, address, frames);
    for (unsigned i = 0; i < frames->len && !timed; i++) {
        const SymbolFrame *frame = &g_array_index(frames, SymbolFrame, i);
        printf("%s%s\t%s\t%s\t%u\t%s\t%u", i ? "\t" : "", frame->function,
               or_empty(frame->signature), or_empty(frame->function_file), frame->function_line,
               or_empty(frame->file), frame->line);
    }
}

static void print_status(Symbols *symbols)
{
    static const char *const sources[] = {"nothing", "exports", "symbol table", "go table",
                                          "dwarf"};
    SymbolsStatus status = symbols_status(symbols);
    printf("%s\t%s\t%s\t%s", sources[status.source], or_empty(status.debug_path),
           or_empty(status.problem), or_empty(status.remedy));
}

static void print_spans(const ElfImage *image, uint64_t address)
{
    Span segment = elf_image_segment_at(image, address);
    const EhFrame *table = elf_image_unwind_table(image);
    printf("%" PRIx64 "\t%zx\t%" PRIx64 "\t%zx", segment.address, segment.size, table->index_base,
           table->index_size);
}

static void answer(const ElfImage *image, Symbols *symbols, const char *request)
{
    const char *space = strchr(request, ' ');
    uint64_t number = g_ascii_strtoull(space ? space : request, NULL, 16);
    if (g_str_has_prefix(request, "status")) {
        print_status(symbols);
    } else if (g_str_has_prefix(request, "image")) {
        printf("%s\t%d\t%" PRIx64 "\t%d", or_empty(elf_image_build_id(image)),
               elf_image_is_native(image), elf_image_entry(image),
               elf_image_was_overwritten(image));
    } else if (g_str_has_prefix(request, "offset")) {
        if (elf_image_code_address(image, number, &number))
            printf("%" PRIx64, number);
    } else if (g_str_has_prefix(request, "spans")) {
        print_spans(image, number);
    } else if (g_str_has_prefix(request, "read")) {
        Span segment = elf_image_segment_at(image, number);
        printf("%x", segment.bytes[number - segment.address]);
    } else {
        print_frames(symbols, number);
    }
    if (!timed) {
        putchar('\n');
        (void)fflush(stdout);
    }
}

static void *cancel_later(void *unused)
{
    g_usleep(cancel_after_ms * G_TIME_SPAN_MILLISECOND);
    symbols_cancel_downloads();
    return unused;
}

static void serve(const ElfImage *image, const char *path)
{
    gint64 start = g_get_monotonic_time();
    g_autoptr(Symbols) symbols =
        symbols_open(image, path, root, quick ? SYMBOLS_QUICK : SYMBOLS_FULL);
    gint64 opened = g_get_monotonic_time();
    char request[64];
    while (fgets(request, sizeof request, stdin))
        answer(image, symbols, request);
    if (timed)
        printf("open %.1f ms, answers %.1f ms\n", (double)(opened - start) / 1e3,
               (double)(g_get_monotonic_time() - opened) / 1e3);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GOptionContext) options = g_option_context_new("FILE");
    g_option_context_add_main_entries(options, OPTIONS, NULL);
    if (!g_option_context_parse(options, &argc, &argv, &error) || argc != 2) {
        g_printerr("%s\n", error ? error->message : "name one file");
        return 2;
    }
    g_autoptr(ElfImage) image = g_str_equal(argv[1], "[vdso]")
                                    ? elf_image_open_vdso(&error)
                                    : elf_image_open_path(argv[1], &error);
    if (!image) {
        g_printerr("%s\n", error->message);
        return 3;
    }
    if (cancel_after_ms >= 0)
        g_thread_unref(g_thread_new("cancel", cancel_later, NULL));
    serve(image, seen_at ? seen_at : argv[1]);
    return 0;
}
