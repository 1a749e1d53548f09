#include "record/jit/files.h"

#include <fcntl.h>
#include <unistd.h>

#include "files/rooted.h"
#include "record/clock.h"
#include "record/jit/growing_file.h"
#include "record/procfs.h"
#include "symbols/jit/jitdump.h"
#include "symbols/jit/perf_map.h"

#define MAP_FOLDER "/tmp"
#define LARGEST_MAP ((off_t)1 << 30)

enum {
    MAP_PIECE = 64 << 10,
    DUMP_PIECE = 512 << 10, /* most of it is code, which is skipped */
    MOST_FILES = 8,
    MOST_LEFTOVERS = 1024,
    MOST_DESCRIPTORS = 1024,
};

typedef struct {
    FileMark end;
    int64_t written_ns;
} Leftover;

struct Leftovers {
    GHashTable *by_inode;
};

typedef struct {
    GrowingFile file;
    char *path;
    JitdumpReader *dump; /* NULL for a map */
    PerfMapReader map;
    DumpClock clock;
    Leftover read[2]; /* the last two readings, the later first */
} OpenFile;

Leftovers *leftovers_new(void)
{
    return g_memdup2(&(Leftovers){g_hash_table_new_full(NULL, NULL, NULL, g_free)},
                     sizeof(Leftovers));
}

void leftovers_free(Leftovers *leftovers)
{
    g_hash_table_unref(leftovers->by_inode);
    g_free(leftovers);
}

static void remember(Leftovers *leftovers, Leftover leftover)
{
    if (g_hash_table_size(leftovers->by_inode) == MOST_LEFTOVERS)
        g_hash_table_remove_all(leftovers->by_inode);
    g_hash_table_insert(leftovers->by_inode, GSIZE_TO_POINTER(leftover.end.inode),
                        g_memdup2(&leftover, sizeof leftover));
}

static Leftover leftover_of(const GrowingFile *file)
{
    return (Leftover){growing_file_end(file), clock_from_file_time(file->status.st_mtim)};
}

void leftovers_look_for(Leftovers *leftovers, pid_t pid)
{
    g_autofree char *path = g_strdup_printf(MAP_FOLDER "/perf-%d.map", pid);
    int fd = rooted_open(NULL, path, O_NOFOLLOW);
    if (fd < 0)
        return;
    GrowingFile file;
    growing_file_init(&file, fd);
    Leftover leftover = leftover_of(&file);
    const Leftover *known =
        g_hash_table_lookup(leftovers->by_inode, GSIZE_TO_POINTER(file.status.st_ino));
    /* If it was written just now, that may be the new program's doing. */
    if (!known || leftover.written_ns < clock_now_ns() - NS_PER_SECOND)
        remember(leftovers, leftover);
    growing_file_deinit(&file);
}

static void open_file_free(void *data)
{
    OpenFile *open = data;
    growing_file_deinit(&open->file);
    g_clear_pointer(&open->dump, jitdump_reader_free);
    g_free(open->path);
    g_free(open);
}

JitFiles *jit_files_new(Home home, Leftovers *leftovers, AssemblyFiles *assemblies,
                        ClockPair origin)
{
    JitFiles *files = g_new(JitFiles, 1);
    *files = (JitFiles){home,
                        leftovers,
                        origin,
                        jit_history_new(),
                        jit_history_new(),
                        .assemblies = assemblies_new(assemblies),
                        .open = g_ptr_array_new_with_free_func(open_file_free)};
    return files;
}

void jit_files_free(JitFiles *files)
{
    g_ptr_array_unref(files->open);
    jit_history_free(files->mapped);
    jit_history_free(files->dumped);
    assemblies_free(files->assemblies);
    home_clear(&files->home);
    g_free(files->damage);
    g_free(files->refusal);
    g_free(files);
}

bool jit_file_is_dump(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    return g_str_has_prefix(name, "jit-") && strstr(name, ".dump");
}

/* Drops a file that has been replaced, if there is no room otherwise. */
static bool has_room_for(JitFiles *files, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    OpenFile *replaced = NULL;
    for (guint i = 0; i < files->open->len; i++) {
        OpenFile *open = files->open->pdata[i];
        if (open->file.status.st_ino == status.st_ino && open->file.status.st_dev == status.st_dev)
            return false;
        replaced = !replaced && open->file.status.st_nlink == 0 ? open : replaced;
    }
    return files->open->len < MOST_FILES || (replaced && g_ptr_array_remove(files->open, replaced));
}

static int64_t birth_ns(int fd)
{
    struct statx status;
    if (statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &status) != 0 || !(status.stx_mask & STATX_BTIME))
        return 0;
    return clock_from_file_time(
        (struct timespec){status.stx_btime.tv_sec, status.stx_btime.tv_nsec});
}

/* A file that was written to but did not grow has been written anew, with the same text. */
static void skip_leftover(const JitFiles *files, GrowingFile *file)
{
    const Leftover *leftover =
        g_hash_table_lookup(files->leftovers->by_inode, GSIZE_TO_POINTER(file->status.st_ino));
    if (leftover && home_predates(&files->home, leftover->written_ns) &&
        (file->status.st_size > leftover->end.offset ||
         home_predates(&files->home, clock_from_file_time(file->status.st_mtim))))
        growing_file_skip_to(file, &leftover->end);
}

/* Takes `fd`, which may be -1. */
static void add(JitFiles *files, int fd, const char *path)
{
    if (fd < 0)
        return;
    if (!has_room_for(files, fd)) {
        close(fd);
        return;
    }
    OpenFile *open = g_new(OpenFile, 1);
    *open = (OpenFile){
        .path = g_strdup(path),
        .map.history = files->mapped,
        .clock = {files->origin, clock_pair_now(), files->home.clock_ahead_ns, birth_ns(fd)},
    };
    growing_file_init(&open->file, fd);
    if (jit_file_is_dump(path))
        open->dump = jitdump_reader_new(files->dumped, dump_clock_convert, &open->clock);
    else
        skip_leftover(files, &open->file);
    files->has_dump |= open->dump != NULL;
    g_ptr_array_add(files->open, open);
}

void jit_files_add_mapped(JitFiles *files, const char *path, uint64_t inode)
{
    add(files, home_open_mapped(&files->home, path, inode), path);
}

static void try_name(JitFiles *files, const char *folder, const char *prefix, const char *suffix)
{
    g_autofree char *path =
        g_strdup_printf("%s/%s-%d.%s", folder, prefix, files->home.inner_pid, suffix);
    const char *refusal = NULL;
    add(files, home_open_by_name(&files->home, path, &refusal), path);
    if (refusal && !files->refusal)
        files->refusal = g_strdup_printf("%s was not read: %s", path, refusal);
}

void jit_files_seek(JitFiles *files, const char *folder)
{
    const char *folders[] = {MAP_FOLDER, folder};
    for (size_t i = 0; i < G_N_ELEMENTS(folders) && folders[i]; i++) {
        try_name(files, folders[i], "perf", "map");
        try_name(files, folders[i], "jit", "dump");
    }
    if (!files->has_dump && !files->home.root)
        try_name(files, ".", "jit", "dump");
}

/* A child has its parent's too, which are read as the parent's. */
static bool is_its_own(const JitFiles *files, const char *path)
{
    const char *name = strrchr(path, '/') ?: "";
    bool is_map = g_str_has_prefix(name, "/perf-") && strstr(name, ".map");
    return (is_map || jit_file_is_dump(name)) &&
           strtol(strchr(name, '-') + 1, NULL, 10) == files->home.inner_pid;
}

static void search_descriptors(JitFiles *files)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", files->home.pid);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    const char *name = NULL;
    for (int i = 0; folder && i < MOST_DESCRIPTORS && (name = g_dir_read_name(folder)); i++) {
        g_autofree char *link = g_build_filename(path, name, NULL);
        g_autofree char *target = g_file_read_link(link, NULL);
        if (target && is_its_own(files, target))
            add(files, rooted_open(NULL, link, 0), target);
    }
}

void jit_files_search(JitFiles *files)
{
    if (files->home.pid == 0)
        return;
    g_autoptr(GArray) mappings = procfs_mappings(files->home.pid);
    for (guint i = 0; i < mappings->len; i++) {
        const ProcMapping *mapping = &g_array_index(mappings, ProcMapping, i);
        if (mapping->executable && mapping->inode) {
            files->runtimes |= jit_runtimes_of_file(mapping->path);
            assemblies_add(files->assemblies, &files->home, mapping);
        }
        if (is_its_own(files, mapping->path))
            jit_files_add_mapped(files, mapping->path, mapping->inode);
    }
    search_descriptors(files);
}

static void note_damage(JitFiles *files, const OpenFile *open, const char *problem)
{
    if (problem && !files->damage)
        files->damage = g_strdup_printf("%s %s", open->path, problem);
}

/* A line was written after the last look, and the very last one when the file says. */
static void read_map(JitFiles *files, OpenFile *open, bool is_end)
{
    GrowingFile *file = &open->file;
    if (file->mark.offset > LARGEST_MAP) {
        note_damage(files, open, "is longer than the 1 GiB that Dwell reads");
        file->status.st_size = file->mark.offset;
        return;
    }
    Span bytes = growing_file_read(file, MAP_PIECE);
    open->map.time_ns = open->clock.since_ns;
    if (growing_file_is_behind(file)) {
        growing_file_use(file, perf_map_read(&open->map, bytes, false));
        return;
    }
    size_t used = perf_map_read(&open->map, (Span){bytes.bytes, MAX(bytes.size, 1) - 1}, false);
    open->read[1] = open->read[0];
    open->read[0] = leftover_of(file);
    open->map.time_ns =
        MAX(open->clock.since_ns, MIN(open->read[0].written_ns, open->clock.now.ns));
    growing_file_use(file, used + perf_map_read(&open->map, cursor_from(bytes, used).rest, is_end));
    open->map.reading++;
}

static void look(JitFiles *files, OpenFile *open)
{
    open->clock.since_ns = open->clock.now.ns;
    open->clock.now = clock_pair_now();
    if (!growing_file_look(&open->file))
        return;
    open->map.is_in_long_line = false;
    if (open->dump) {
        jitdump_reader_free(open->dump);
        open->dump = jitdump_reader_new(files->dumped, dump_clock_convert, &open->clock);
    }
}

/* Returns whether there is more. */
static bool read_piece(JitFiles *files, OpenFile *open)
{
    GrowingFile *file = &open->file;
    if (!growing_file_is_behind(file))
        look(files, open);
    if (!growing_file_is_behind(file))
        return false;
    if (open->dump)
        growing_file_use(file, jitdump_read(open->dump, growing_file_read(file, DUMP_PIECE)));
    else
        read_map(files, open, false);
    return growing_file_is_behind(file);
}

void jit_files_read(JitFiles *files)
{
    files->is_behind = false;
    for (guint i = 0; i < files->open->len; i++) {
        OpenFile *open = files->open->pdata[i];
        /* What it held when it was opened may be out of date by now. */
        bool was_behind = growing_file_is_behind(&open->file);
        files->is_behind |= read_piece(files, open) || (was_behind && read_piece(files, open));
    }
}

static void read_to_end(JitFiles *files, OpenFile *open)
{
    while (growing_file_is_behind(&open->file) && read_piece(files, open))
        continue;
    while (read_piece(files, open))
        continue;
    if (open->dump) {
        note_damage(files, open, jitdump_problem(open->dump));
        /* A process that is still running may be in the middle of one. */
        if (open->file.unused->len > 0 && files->home.end_ns != INT64_MAX)
            note_damage(files, open, "ends in the middle of a record");
    } else if (open->file.unused->len > 0) {
        read_map(files, open, true);
    }
    if (open->map.bad_lines > 0)
        note_damage(files, open, "has lines that are not START SIZE NAME");
    if (jit_history_count(open->dump ? files->dumped : files->mapped) == JIT_ENTRY_LIMIT)
        note_damage(files, open, "has more than the 4 million entries that Dwell reads");
}

void jit_files_close(JitFiles *files, bool is_wanted)
{
    /* The next program of this id may have written since this one ended. */
    Home next = {.start_ns = files->home.end_ns};
    for (guint i = 0; is_wanted && i < files->open->len; i++) {
        OpenFile *open = files->open->pdata[i];
        Leftover last = open->read[home_predates(&next, open->read[0].written_ns) ? 0 : 1];
        if (last.end.offset > 0)
            remember(files->leftovers, last);
        read_to_end(files, open);
    }
    g_ptr_array_set_size(files->open, 0);
    files->is_behind = false;
}
