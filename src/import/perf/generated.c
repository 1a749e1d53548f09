#include "import/perf/generated.h"

#include <fcntl.h>
#include <unistd.h>

#include "files/rooted.h"
#include "record/jit/files.h"
#include "record/jit/growing_file.h"
#include "record/jit/names.h"
#include "symbols/jit/jitdump.h"
#include "symbols/jit/perf_map.h"

enum {
    PIECE = 1 << 20,
    MOST_ANCESTORS = 64,
    BEFORE_ALL = -1,
};

typedef struct {
    pid_t pid, parent;
    JitRuntimes runtimes;
    const char *dump_path;       /* interned; NULL unless it was mapped */
    JitHistory *mapped, *dumped; /* NULL until they are needed */
    bool dump_is_timed;
} Program;

struct GeneratedCode {
    Profile *profile;
    const Origin *origin;
    bool has_dumps_clock;
    JitNames *names;
    GHashTable *programs; /* by pid */
    bool was_ambiguous;
};

static void program_free(void *data)
{
    Program *program = data;
    g_clear_pointer(&program->mapped, jit_history_free);
    g_clear_pointer(&program->dumped, jit_history_free);
    g_free(program);
}

GeneratedCode *generated_code_new(Profile *profile, const Origin *origin, bool has_dumps_clock)
{
    GeneratedCode *generated = g_new(GeneratedCode, 1);
    *generated = (GeneratedCode){profile, origin, has_dumps_clock, jit_names_new(profile),
                                 g_hash_table_new_full(NULL, NULL, NULL, program_free)};
    return generated;
}

void generated_code_free(GeneratedCode *generated)
{
    g_hash_table_unref(generated->programs);
    jit_names_free(generated->names);
    g_free(generated);
}

static Program *program_of(GeneratedCode *generated, pid_t pid)
{
    Program *program = g_hash_table_lookup(generated->programs, GINT_TO_POINTER(pid));
    if (!program) {
        program = g_memdup2(&(Program){pid}, sizeof *program);
        g_hash_table_insert(generated->programs, GINT_TO_POINTER(pid), program);
    }
    return program;
}

void generated_code_begin(GeneratedCode *generated, pid_t pid, pid_t parent)
{
    JitRuntimes runtimes = parent ? program_of(generated, parent)->runtimes : 0;
    Program *program = program_of(generated, pid);
    program->parent = parent;
    program->runtimes = runtimes;
}

void generated_code_note_mapping(GeneratedCode *generated, pid_t pid, const char *path)
{
    Program *program = program_of(generated, pid);
    program->runtimes |= jit_runtimes_of_file(path);
    if (jit_file_is_dump(path) && !program->dump_path) {
        program->dump_path = g_intern_string(path);
        g_clear_pointer(&program->dumped, jit_history_free);
    }
}

/* Anyone can put a file in /tmp. */
static bool open_file(GeneratedCode *generated, const char *path, GrowingFile *file)
{
    const Origin *origin = generated->origin;
    int fd = origin->root ? rooted_open(origin->root, path, O_NOFOLLOW) : -1;
    bool is_vouched_for = fd >= 0;
    if (fd < 0 && (fd = rooted_open(NULL, path, O_NOFOLLOW)) < 0)
        return false;
    growing_file_init(file, fd);
    uid_t owner = file->status.st_uid;
    if (is_vouched_for || owner == origin->owner || owner == geteuid() || owner == 0)
        return true;
    profile_warn(generated->profile, "jit-refusal",
                 "%s was not read: it is another user's than the recording. To trust it, add "
                 "--root /.",
                 path);
    growing_file_deinit(file);
    return false;
}

static void warn_of_damage(GeneratedCode *generated, const char *path, const char *problem)
{
    if (problem)
        profile_warn(generated->profile, "jit-damage",
                     "%s %s, so some code made at run time may lack its name.", path, problem);
}

/* Each line's number stands for its time, so that an address's first and last can be found. */
static size_t read_lines(PerfMapReader *reader, Span bytes, bool is_end)
{
    size_t used = 0;
    for (size_t taken = 1; taken > 0 && used < bytes.size; used += taken, reader->time_ns++) {
        const uint8_t *start = bytes.bytes + used, *end = memchr(start, '\n', bytes.size - used);
        Span line = {start, end ? (size_t)(end - start) + 1 : bytes.size - used};
        taken = perf_map_read(reader, line, is_end && !end);
    }
    return used;
}

static void read_map(GeneratedCode *generated, Program *program)
{
    g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", program->pid);
    PerfMapReader reader = {program->mapped = jit_history_new()};
    GrowingFile file;
    if (!open_file(generated, path, &file))
        return;
    while (growing_file_is_behind(&file)) {
        Span bytes = growing_file_read(&file, PIECE);
        growing_file_use(&file, read_lines(&reader, bytes, !growing_file_is_behind(&file)));
    }
    warn_of_damage(generated, path,
                   reader.bad_lines ? "has lines that are not START SIZE NAME" : NULL);
    growing_file_deinit(&file);
}

static int64_t take_stamp(void *context, uint64_t stamp, bool counts_cycles)
{
    Program *program = context;
    program->dump_is_timed &= !counts_cycles;
    return (int64_t)MIN(stamp, INT64_MAX - 1);
}

static void read_dump(GeneratedCode *generated, Program *program)
{
    g_autofree char *usual = g_strdup_printf("/tmp/jit-%d.dump", program->pid);
    const char *path = program->dump_path ?: usual;
    program->dumped = jit_history_new();
    program->dump_is_timed = generated->has_dumps_clock;
    GrowingFile file;
    if (!open_file(generated, path, &file))
        return;
    g_autoptr(JitdumpReader) reader = jitdump_reader_new(program->dumped, take_stamp, program);
    while (growing_file_is_behind(&file))
        growing_file_use(&file, jitdump_read(reader, growing_file_read(&file, PIECE)));
    warn_of_damage(generated, path, jitdump_problem(reader));
    growing_file_deinit(&file);
}

/* Without times, an address has a name only if it had no other at the end than at the start. */
static const JitEntry *only_entry(GeneratedCode *generated, const JitHistory *history,
                                  uint64_t address)
{
    const JitEntry *first = jit_history_find_upcoming(history, address, BEFORE_ALL);
    const JitEntry *last = jit_history_find(history, address, INT64_MAX).present;
    if (!first || !last || !last->code || g_str_equal(first->code->name, last->code->name))
        return first;
    if (!generated->was_ambiguous)
        profile_warn(generated->profile, "jit-ambiguous",
                     "Some addresses of code made at run time had several names, and nothing tells "
                     "when, so they have none. Record with `perf record -k mono`, and have the "
                     "runtime write a jitdump file.");
    generated->was_ambiguous = true;
    return NULL;
}

static const JitEntry *find_entry(GeneratedCode *generated, Program *program, uint64_t address,
                                  int64_t time_ns)
{
    if (!program->dumped)
        read_dump(generated, program);
    const JitEntry *entry = jit_history_find(program->dumped, address, time_ns).present;
    if (!program->dump_is_timed)
        entry = only_entry(generated, program->dumped, address);
    else if (!entry || !entry->code)
        entry = jit_history_find_upcoming(program->dumped, address, time_ns);
    if (!entry && !program->mapped)
        read_map(generated, program);
    return entry ?: only_entry(generated, program->mapped, address);
}

void generated_code_locate(GeneratedCode *generated, pid_t pid, CodeLocation *frames, size_t count,
                           int64_t time_ns)
{
    for (CodeLocation *frame = frames; frame < frames + count; frame++) {
        if (location_module(*frame) != MODULE_ANONYMOUS)
            continue;
        Program *program = program_of(generated, pid);
        JitRuntimes runtimes = program->runtimes;
        const JitEntry *entry = find_entry(generated, program, *frame, time_ns);
        for (int left = MOST_ANCESTORS; !entry && program->parent && left > 0; left--) {
            program = program_of(generated, program->parent);
            entry = find_entry(generated, program, *frame, time_ns);
        }
        *frame = jit_names_shared_location(
            generated->names, entry ? jit_names_intern(generated->names, entry->code,
                                                       *frame - entry->start, runtimes, NULL)
                                    : NULL);
    }
}
