#include "import/import.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "import/named_stacks.h"
#include "import/perf/header.h"
#include "import/perf/perf.h"
#include "import/stacks.h"
#include "store/format.h"

G_DEFINE_QUARK(dwell_import_error, import_error)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP};
static char draft[PATH_MAX], draft_journal[PATH_MAX];

StoreRun import_run(const ImportOptions *options, const char *format)
{
    StoreRun run = {0};
    for (const StoreRunField *field = store_run_fields; field->key; field++)
        if (!field->is_text)
            G_STRUCT_MEMBER(int64_t, &run, field->offset) = STORE_UNKNOWN;
    g_autofree char *stem = g_path_get_basename(options->path ?: "stdin");
    stem[1 + strcspn(stem + 1, ".")] = '\0';
    run.command = run.imported_from = options->name;
    run.program = g_intern_string(stem);
    run.imported_format = format;
    run.analyses = "hotspots";
    run.finished = run.delay_ns = run.exit_signal = run.thread_states = 0;
    return run;
}

static void remove_draft(int number)
{
    unlink(draft);
    unlink(draft_journal);
    signal(number, SIG_DFL);
    raise(number);
}

static void remove_draft_on_signals(const StoreWriter *writer)
{
    g_strlcpy(draft, store_writer_draft(writer), sizeof draft);
    g_snprintf(draft_journal, sizeof draft_journal, "%s" STORE_JOURNAL_SUFFIX,
               store_writer_draft(writer));
    for (size_t i = 0; i < G_N_ELEMENTS(ending_signals); i++)
        if (signal(ending_signals[i], remove_draft) == SIG_IGN)
            signal(ending_signals[i], SIG_IGN);
}

static bool fail_to_read(const ImportOptions *options, GError **error)
{
    g_set_error(error, IMPORT_ERROR, IMPORT_ERROR_FAILED, "cannot read %s: %s.", options->name,
                g_strerror(errno));
    return false;
}

static bool check_files(FILE *input, const ImportOptions *options, GError **error)
{
    struct stat in, out;
    if (fstat(fileno(input), &in) != 0)
        return fail_to_read(options, error);
    g_autofree char *data = g_build_filename(options->name, "data", NULL);
    if (S_ISDIR(in.st_mode) && g_file_test(data, G_FILE_TEST_EXISTS))
        g_set_error(error, IMPORT_ERROR, IMPORT_ERROR_FAILED,
                    "cannot import %s: " PERF_DIRECTORY_REFUSAL, options->name);
    else if (options->output && stat(options->output, &out) == 0 && in.st_dev == out.st_dev &&
             in.st_ino == out.st_ino)
        g_set_error(error, IMPORT_ERROR, IMPORT_ERROR_WRONG_CALL,
                    "the result would replace %s itself: give -o another name.", options->name);
    else
        return true;
    return false;
}

/* NULL if it is too long, which a pipe shows only as it is read. */
static GBytes *read_rest(FILE *input, const char *start, size_t start_size)
{
    struct stat status;
    if (fstat(fileno(input), &status) == 0 && status.st_size > STACKS_MOST_BYTES)
        return NULL;
    g_autoptr(GString) content = g_string_new_len(start, (gssize)start_size);
    char block[1 << 16];
    for (size_t size = 0; (size = fread(block, 1, sizeof block, input)) > 0;) {
        if (content->len + size > STACKS_MOST_BYTES)
            return NULL;
        g_string_append_len(content, block, (gssize)size);
    }
    return g_string_free_to_bytes(g_steal_pointer(&content));
}

static bool read_input(FILE *input, const ImportOptions *options, StoreWriter *writer,
                       GError **error)
{
    static char buffer[1 << 17];
    setvbuf(input, buffer, _IOFBF, sizeof buffer);
    char magic[PERF_MAGIC_SIZE] = {0};
    size_t size = fread(magic, 1, sizeof magic, input);
    if (ferror(input))
        return fail_to_read(options, error);
    if (options->format ? g_str_equal(options->format, "perf") : perf_has_magic(magic))
        return perf_import(input, magic, options, writer, error);
    g_autoptr(GBytes) content = read_rest(input, magic, size);
    if (ferror(input))
        return fail_to_read(options, error);
    if (!content)
        return stacks_refuse(options, error,
                             "it is over 1 GiB, the limit for folded stacks and pprof.");
    return stacks_import(content, options, writer, error);
}

char *import_file(const ImportOptions *options, GError **error)
{
    g_autoptr(FILE) opened = options->path ? fopen(options->path, "rbe") : NULL;
    FILE *input = options->path ? opened : stdin;
    if (!input) {
        fail_to_read(options, error);
        return NULL;
    }
    if (!check_files(input, options, error))
        return NULL;
    g_autoptr(StoreWriter) writer = store_writer_new(options->output, NULL, error);
    if (!writer)
        return NULL;
    remove_draft_on_signals(writer);
    store_writer_map_sources(writer, options->source_maps);
    if (!read_input(input, options, writer, error) || !store_writer_publish(writer, error))
        return NULL;
    return g_strdup(store_writer_path(writer));
}
