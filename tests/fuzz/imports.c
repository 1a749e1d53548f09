/* The input is a file for `dwell import`. */
#include <sys/mman.h>

#include "fuzz.h"
#include "import/perf/perf.h"
#include "import/stacks.h"

typedef bool Import(Span input, const ImportOptions *options, StoreWriter *writer, GError **error);

static bool try_import(Import *import, Span input, const char *format)
{
    ImportOptions options = {.name = "input", .format = format};
    if (!fuzz_is_checked(input))
        return import(input, &options, fuzz_sink(), NULL);
    g_autoptr(StoreWriter) writer = fuzz_new_result();
    g_autoptr(GError) error = NULL;
    bool is_imported = import(input, &options, writer, &error);
    g_assert_true(is_imported == !error);
    if (is_imported)
        fuzz_check_result(writer);
    return is_imported;
}

static bool import_stacks(Span input, const ImportOptions *options, StoreWriter *writer,
                          GError **error)
{
    g_autoptr(GBytes) content = g_bytes_new_static(input.bytes, input.size);
    return stacks_import(content, options, writer, error);
}

static bool import_perf(Span input, const ImportOptions *options, StoreWriter *writer,
                        GError **error)
{
    FILE *file = fdopen(memfd_create("perf.data", MFD_CLOEXEC), "w+");
    g_assert_true(file && fwrite(input.bytes, input.size, 1, file) == 1);
    g_assert_true(fseeko(file, PERF_MAGIC_SIZE, SEEK_SET) == 0);
    bool is_imported = perf_import(file, (const char *)input.bytes, options, writer, error);
    fclose(file);
    return is_imported;
}

bool fuzz_folded(Span input)
{
    return try_import(import_stacks, input, NULL);
}

bool fuzz_pprof(Span input)
{
    return try_import(import_stacks, input, "pprof");
}

bool fuzz_perf_data(Span input)
{
    return input.size >= PERF_MAGIC_SIZE && try_import(import_perf, input, NULL);
}
