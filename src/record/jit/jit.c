#include "record/jit/jit.h"

#include "record/clock.h"
#include "record/jit/files.h"
#include "record/jit/sites.h"

#define SHORTEST_SEEK_NS (2 * NS_PER_MS)
#define LONGEST_SEEK_NS NS_PER_SECOND
#define SHORTEST_SEARCH_NS (20 * NS_PER_MS)
#define LONGEST_ASSEMBLY_SEARCH_NS (100 * NS_PER_MS)
#define UNSEEN (-1)

enum {
    MOST_ANCESTORS = 64,
    NAMES_PER_BATCH = 4096,
    LOWEST_CODE = 4096, /* below that are the stand-ins */
};

struct Jit {
    Profile *profile;
    JitNames *names;
    Leftovers *leftovers;
    AssemblyFiles *assemblies;
    ClockPair origin;
    GQueue awake; /* the processes that have files */
    bool is_over;
};

struct JitProcess {
    Jit *jit;
    uint32_t namespace;
    pid_t id;
    int64_t start_ns, end_ns; /* each may be UNSEEN */
    JitProcess *parent;       /* if it was forked */
    unsigned ancestors;
    unsigned references;

    JitFiles *files; /* NULL until it, or a child, has generated code */
    Sites *sites;    /* NULL until that is in a stack */
    GList link;
    int64_t woken_ns, read_ns, seek_due_ns, search_due_ns;
    bool is_closed;
    bool was_ambiguous;
};

Jit *jit_new(Profile *profile)
{
    Jit *jit = g_new(Jit, 1);
    *jit = (Jit){profile, jit_names_new(profile), leftovers_new(), assembly_files_new(),
                 clock_pair_now()};
    return jit;
}

void jit_free(Jit *jit)
{
    jit_names_free(jit->names);
    leftovers_free(jit->leftovers);
    assembly_files_free(jit->assemblies);
    g_free(jit);
}

JitProcess *jit_process_new(Jit *jit, uint32_t namespace, pid_t id)
{
    JitProcess *process = g_new(JitProcess, 1);
    *process =
        (JitProcess){jit, namespace, id, UNSEEN, UNSEEN, .references = 1, .link.data = process};
    return process;
}

JitProcess *jit_process_ref(JitProcess *process)
{
    process->references++;
    return process;
}

static Home find_home(const JitProcess *process, const JitProcess *child)
{
    if (process->end_ns == UNSEEN)
        return home_find(process->namespace, process->id, process->start_ns);
    Home here = {.pid = process->id, .inner_pid = process->id};
    const Home *kin = child ? &child->files->home : &here;
    bool knows_id = process->namespace != 0 || kin->pid == kin->inner_pid;
    return home_of_parent(kin, knows_id ? process->id : 0, process->start_ns, process->end_ns);
}

/* Learns where its files would be while it can still be asked, and likewise for its ancestors. */
static void wake(JitProcess *process)
{
    Jit *jit = process->jit;
    for (JitProcess *child = NULL; process && !process->files;
         child = process, process = process->parent) {
        process->files =
            jit_files_new(find_home(process, child), jit->leftovers, jit->assemblies, jit->origin);
        process->woken_ns = clock_now_ns();
        g_queue_push_tail_link(&jit->awake, &process->link);
    }
}

static void close_files(JitProcess *process, bool is_wanted)
{
    if (process->is_closed)
        return;
    process->is_closed = true;
    if (is_wanted)
        jit_files_seek(process->files, process->jit->profile->runtime_folder);
    jit_files_close(process->files, is_wanted);
}

/* A runtime that has made no file for long will hardly do so the next moment. */
static void look_for_files(JitProcess *process, int64_t now_ns)
{
    int64_t age_ns = now_ns - process->woken_ns;
    if (now_ns >= process->seek_due_ns) {
        jit_files_seek(process->files, process->jit->profile->runtime_folder);
        process->seek_due_ns = now_ns + CLAMP(age_ns / 4, SHORTEST_SEEK_NS, LONGEST_SEEK_NS);
    }
    bool lacks_names = process->sites && sites_lack_names(process->sites);
    if (process->search_due_ns == 0 || (lacks_names && now_ns >= process->search_due_ns)) {
        jit_files_search(process->files);
        bool loads_more = assemblies_count(process->files->assemblies) > 0;
        process->search_due_ns =
            now_ns + CLAMP(age_ns / 2, SHORTEST_SEARCH_NS,
                           loads_more ? LONGEST_ASSEMBLY_SEARCH_NS : INT64_MAX);
    }
}

/* Reads what its files and its ancestors' held at that time, unless that has been done. */
static void catch_up(JitProcess *process, int64_t time_ns)
{
    for (; process; process = process->parent) {
        if (process->is_closed || process->read_ns > time_ns)
            continue;
        process->read_ns = clock_now_ns();
        look_for_files(process, process->read_ns);
        jit_files_read(process->files);
        if (process->end_ns != UNSEEN)
            close_files(process, true);
    }
}

/* A dump says more than a map, but it may lag behind, or have been cut short. */
static const JitEntry *present_entry(const JitFiles *files, uint64_t address, int64_t time_ns,
                                     int64_t *until_ns)
{
    JitFinding dumped = jit_history_find(files->dumped, address, time_ns);
    JitFinding mapped = jit_history_find(files->mapped, address, time_ns);
    *until_ns = MIN(dumped.next ? dumped.next->time_ns : INT64_MAX,
                    mapped.next ? mapped.next->time_ns : INT64_MAX);
    if (!dumped.present || !mapped.present)
        return dumped.present ?: mapped.present;
    bool is_news = mapped.present->time_ns > jit_history_latest_ns(files->dumped) &&
                   !(dumped.present->code &&
                     g_str_equal(dumped.present->code->name, mapped.present->code->name));
    return is_news ? mapped.present : dumped.present;
}

static bool is_rival(const JitEntry *entry, const JitEntry *other)
{
    return other && other->reading == entry->reading && other->code->name != entry->code->name;
}

/* Of two names that a map gave at once and after the fact, either may be the one. */
static const JitEntry *upcoming_entry(JitProcess *process, uint64_t address, int64_t time_ns)
{
    const JitFiles *files = process->files;
    const JitEntry *entry = jit_history_find_upcoming(files->dumped, address, time_ns);
    if (entry)
        return entry;
    entry = jit_history_find_upcoming(files->mapped, address, time_ns);
    if (!entry)
        return NULL;
    JitFinding then = jit_history_find(files->mapped, address, entry->time_ns);
    bool is_ambiguous = is_rival(entry, then.present) || is_rival(entry, then.next);
    process->was_ambiguous |= is_ambiguous;
    return is_ambiguous ? NULL : entry;
}

static Meaning find_meaning(void *context, uint64_t address, int64_t time_ns)
{
    JitProcess *process = context;
    Meaning meaning = {0};
    const JitEntry *entry = present_entry(process->files, address, time_ns, &meaning.until_ns);
    JitRuntimes runtimes = process->files->runtimes;
    for (JitProcess *heir = process; heir->parent; heir = heir->parent) {
        runtimes |= heir->parent->files->runtimes;
        if (!entry)
            entry = present_entry(heir->parent->files, address, heir->start_ns, &(int64_t){0});
    }
    for (JitProcess *kin = process; kin && !(entry && entry->code); kin = kin->parent) {
        entry = upcoming_entry(kin, address, time_ns);
        time_ns = kin->start_ns;
    }
    const JitCode *code =
        entry ? entry->code : assemblies_find(process->files->assemblies, address);
    if (code) {
        meaning.offset = entry ? address - entry->start : 0;
        meaning.name = jit_names_intern(process->jit->names, code, meaning.offset, runtimes,
                                        process->files->home.root);
    }
    return meaning;
}

static Lexicon lexicon_of(JitProcess *process)
{
    Lexicon lexicon = {find_meaning, process};
    for (; process; process = process->parent) {
        const JitFiles *files = process->files;
        lexicon.edition += jit_history_count(files->mapped) + jit_history_count(files->dumped);
        lexicon.edition += assemblies_count(files->assemblies);
        lexicon.is_behind |= files->is_behind;
        /* A child goes by its parent's names only until a file of its own is found. */
        lexicon.may_be_late |=
            files->has_dump || (process->parent && jit_history_count(files->mapped) == 0);
    }
    return lexicon;
}

WireInterpreter jit_process_interpreter(const JitProcess *process)
{
    return process->files ? *jit_history_interpreter(process->files->dumped) : (WireInterpreter){0};
}

static bool is_bare_address(CodeLocation location)
{
    return location >= LOWEST_CODE && location < LOCATION_GENERATED;
}

void jit_process_locate(JitProcess *process, CodeLocation *frames, size_t count, int64_t time_ns)
{
    size_t first = 0;
    while (first < count && !is_bare_address(frames[first]))
        first++;
    if (first == count || process->jit->is_over)
        return;
    wake(process);
    process->sites = process->sites ?: sites_new(process->jit->names);
    catch_up(process, time_ns == JIT_NOW ? clock_now_ns() - NS_PER_MS : time_ns);
    if (time_ns == JIT_NOW)
        time_ns = clock_now_ns();
    Lexicon lexicon = lexicon_of(process);
    for (size_t i = first; i < count; i++)
        if (is_bare_address(frames[i]))
            frames[i] = sites_locate(process->sites, &lexicon, frames[i], time_ns);
}

void jit_process_begin(JitProcess *process, JitProcess *parent, int64_t time_ns)
{
    process->start_ns = time_ns;
    if (process->namespace == 0)
        leftovers_look_for(process->jit->leftovers, process->id);
    if (!parent || parent->ancestors == MOST_ANCESTORS || process->files)
        return;
    process->parent = jit_process_ref(parent);
    process->ancestors = parent->ancestors + 1;
    /* Only so can what a map says from now on be told from what the child has. */
    if (parent->files)
        catch_up(parent, time_ns);
}

void jit_process_note_mapping(JitProcess *process, const MappedFile *file, uint64_t size,
                              uint64_t offset)
{
    bool is_dump = jit_file_is_dump(file->path), is_assembly = is_path_of_assembly(file->path);
    if (is_dump || is_assembly || g_str_has_prefix(file->path, "//anon") ||
        g_str_has_prefix(file->path, "/memfd:"))
        wake(process);
    if (is_dump && !process->is_closed)
        jit_files_add_mapped(process->files, file->path, file->inode);
    if (is_assembly)
        assemblies_add(process->files->assemblies, &process->files->home,
                       &(ProcMapping){file->address, file->address + size, offset, file->inode,
                                      .path = (char *)file->path});
}

void jit_process_end(JitProcess *process, int64_t time_ns)
{
    process->end_ns = time_ns;
    if (!process->files)
        return;
    process->files->home.pid = 0;
    process->files->home.end_ns = time_ns;
    close_files(process, process->sites || process->references > 1);
}

static void warn_of_gaps(const JitProcess *process)
{
    Profile *profile = process->jit->profile;
    const JitFiles *files = process->files;
    bool lacks_names = sites_lack_names(process->sites);
    if (files->damage)
        profile_warn(profile, "jit-damage",
                     "%s, so some code made at run time may lack its name or have an earlier one.",
                     files->damage);
    if (files->refusal && lacks_names)
        profile_warn(profile, "jit-refusal", "%s.", files->refusal);
    if (process->was_ambiguous && lacks_names)
        profile_warn(
            profile, "jit-ambiguous",
            "The perf map of process %d gave some addresses several names, after their code "
            "had run, so that code has none. Have it write each line at once, or a jitdump "
            "file, which has times.",
            process->id);
}

static void finish(JitProcess *process)
{
    if (!process->sites || process->jit->is_over)
        return;
    close_files(process, true);
    for (JitProcess *parent = process->parent; parent; parent = parent->parent) {
        do
            catch_up(parent, INT64_MAX);
        while (parent->files->is_behind);
    }
    Lexicon lexicon = lexicon_of(process);
    sites_finish(process->sites, &lexicon);
    warn_of_gaps(process);
}

void jit_process_unref(JitProcess *process)
{
    while (process && --process->references == 0) {
        finish(process);
        if (process->files)
            g_queue_unlink(&process->jit->awake, &process->link);
        g_clear_pointer(&process->sites, sites_free);
        g_clear_pointer(&process->files, jit_files_free);
        JitProcess *parent = process->parent;
        g_free(process);
        process = parent;
    }
}

void jit_settle(Jit *jit, bool last)
{
    for (GList *link = jit->awake.head; link; link = link->next) {
        JitProcess *process = link->data;
        if (last) {
            finish(process);
        } else if (process->sites && sites_lack_names(process->sites)) {
            catch_up(process, INT64_MAX);
            Lexicon lexicon = lexicon_of(process);
            sites_name(process->sites, &lexicon, NAMES_PER_BATCH);
        }
    }
    jit->is_over |= last;
}
