#include "record/calls/programs.h"

#include "isa/linkage.h"

typedef struct {
    const Module *module;
    bool is_patched;
} Loaded;

typedef struct {
    GArray *files; /* Loaded, in the loader's order, without the agent */
    const Module *agent;
    const FilePlan *executable; /* NULL unless it was patched */
    guint first_files;          /* how many came at start-up, and are searched before any other */
} Program;

typedef struct {
    const Program *program;
    const FilePlan *plan;
} Applied;

struct Programs {
    Profile *profile;
    const Planner *planner;
    GHashTable *by_number;
    GHashTable *exports; /* by module; as linkage_exports gives them */
    GHashTable *hooked; /* by module: the addresses of the functions that the agent stands in for */
    GArray *fresh;      /* Applied: plans that were first carried out since the last settling */
};

static void program_free(void *data)
{
    Program *program = data;
    g_array_unref(program->files);
    g_free(program);
}

Programs *programs_new(Profile *profile, const Planner *planner)
{
    Programs *programs = g_new(Programs, 1);
    *programs = (Programs){
        profile,
        planner,
        g_hash_table_new_full(NULL, NULL, NULL, program_free),
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref),
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref),
        g_array_new(false, false, sizeof(Applied)),
    };
    return programs;
}

void programs_free(Programs *programs)
{
    g_hash_table_unref(programs->by_number);
    g_hash_table_unref(programs->exports);
    g_hash_table_unref(programs->hooked);
    g_array_unref(programs->fresh);
    g_free(programs);
}

static Program *program_numbered(Programs *programs, uint32_t number)
{
    Program *program = g_hash_table_lookup(programs->by_number, GUINT_TO_POINTER(number));
    if (!program) {
        program = g_new0(Program, 1);
        program->files = g_array_new(false, false, sizeof(Loaded));
        g_hash_table_insert(programs->by_number, GUINT_TO_POINTER(number), program);
    }
    return program;
}

static Loaded *find_file(const Program *program, uint32_t module_id)
{
    for (guint i = 0; i < program->files->len; i++)
        if (g_array_index(program->files, Loaded, i).module->id == module_id)
            return &g_array_index(program->files, Loaded, i);
    return NULL;
}

void programs_note_loaded(Programs *programs, uint32_t number, const Module *module, WireRole role)
{
    Program *program = program_numbered(programs, number);
    if (role == ROLE_AGENT)
        program->agent = module;
    /* The vDSO has some of the C library's names, but the loader does not search it. */
    else if (!find_file(program, module->id) && !g_str_equal(module->name, "[vdso]"))
        g_array_append_val(program->files, ((Loaded){module}));
}

void programs_note_patched(Programs *programs, uint32_t number, const FilePlan *plan)
{
    Program *program = program_numbered(programs, number);
    Loaded *file = find_file(program, plan->module->id);
    if (file && plan->imports)
        file->is_patched = true;
    if (plan->role == ROLE_EXECUTABLE)
        program->executable = plan;
    if (plan->imports && !plan->was_applied)
        g_array_append_val(programs->fresh, ((Applied){program, plan}));
    program->first_files = program->first_files ?: program->files->len;
}

static GHashTable *exports_of(Programs *programs, const Module *module)
{
    GHashTable *exports = g_hash_table_lookup(programs->exports, module);
    if (!exports) {
        exports = module->file.image ? linkage_exports(module->file.image)
                                     : g_hash_table_new(g_str_hash, g_str_equal);
        g_hash_table_insert(programs->exports, (void *)module, exports);
    }
    return exports;
}

static bool is_hooked(Programs *programs, const Program *program, CodeLocation function)
{
    const Module *module = modules_get(programs->profile->modules, location_module(function));
    GHashTable *addresses = g_hash_table_lookup(programs->hooked, module);
    if (!addresses && program->agent) {
        addresses = g_hash_table_new(NULL, NULL);
        g_hash_table_insert(programs->hooked, (void *)module, addresses);
        GHashTableIter hooks;
        g_hash_table_iter_init(&hooks, exports_of(programs, program->agent));
        for (void *name = NULL; g_hash_table_iter_next(&hooks, &name, NULL);)
            g_hash_table_add(addresses, g_hash_table_lookup(exports_of(programs, module), name));
    }
    /* The executable comes before the agent, and so keeps its own malloc. */
    return addresses && find_file(program, module->id) != (Loaded *)program->files->data &&
           g_hash_table_contains(addresses, GSIZE_TO_POINTER(location_address(function)));
}

/* As the loader would, near enough: the first files, then the importer and what came after it. */
static CodeLocation resolve(Programs *programs, const Program *program, const Module *importer,
                            const char *name)
{
    const Loaded *files = (const Loaded *)program->files->data;
    const Loaded *own = find_file(program, importer->id);
    guint first = program->first_files;
    guint later = program->files->len - first;
    guint skipped = own && own > files + first ? (guint)(own - files) - first : 0;
    for (guint i = 0; i < program->files->len; i++) {
        const Module *module = files[i < first ? i : first + (i - first + skipped) % later].module;
        void *address = g_hash_table_lookup(exports_of(programs, module), name);
        if (address)
            return location_make(module->id, GPOINTER_TO_SIZE(address));
    }
    return 0;
}

static bool is_patched(const Program *program, CodeLocation location)
{
    const Loaded *file = find_file(program, location_module(location));
    return file && file->is_patched;
}

static uint32_t location_id(Programs *programs, CodeLocation location)
{
    return stack_tree_location(programs->profile->stacks, programs->profile->batch, location);
}

/* Such a call is counted there. */
static bool goes_through_executable(const Program *program, Slot slot)
{
    return program->executable && !slot.is_only_for_calls &&
           g_hash_table_contains(program->executable->adopted, slot.name);
}

/* A function that the agent stands in for is counted where it is imported: behind the hook, its
 * caller is not known. Any other in a patched file is counted at its entry. */
static CodeLocation imported_callee(Programs *programs, const Program *program,
                                    const FilePlan *plan, const Import *import)
{
    if (goes_through_executable(program, import->slot))
        return 0;
    CodeLocation callee = resolve(programs, program, plan->module, import->slot.name);
    if (!callee || (is_patched(program, callee) && !is_hooked(programs, program, callee)))
        return 0;
    return callee;
}

static bool is_kept_at_entry(Programs *programs, const Program *program, CodeLocation caller,
                             CodeLocation callee)
{
    const Module *module = modules_get(programs->profile->modules, location_module(callee));
    bool is_from_agent = program->agent && location_module(caller) == program->agent->id;
    if (is_hooked(programs, program, callee))
        return !is_from_agent &&
               (location_module(caller) == module->id || !is_patched(program, caller));
    /* Elsewhere the agent only passes on the program's own calls, as of a signal handler. */
    return !is_from_agent || !g_str_has_prefix(module->name, "libc.so");
}

static void note_partly_seen(Programs *programs, const Program *program, const FilePlan *plan)
{
    for (guint i = 0; i < plan->imports->len; i++) {
        const Import *import = &g_array_index(plan->imports, Import, i);
        CodeLocation callee =
            import->is_partly_seen ? imported_callee(programs, program, plan, import) : 0;
        if (!callee)
            continue;
        StoreUncounted row = {
            location_id(programs, callee),
            "some calls reach it through a register; name its file in --count-in"};
        g_array_append_val(programs->profile->batch->uncounted, row);
    }
}

void programs_settle(Programs *programs)
{
    for (guint i = 0; i < programs->fresh->len; i++) {
        const Applied *applied = &g_array_index(programs->fresh, Applied, i);
        note_partly_seen(programs, applied->program, applied->plan);
    }
    g_array_set_size(programs->fresh, 0);
}

bool programs_name_pair(Programs *programs, uint32_t number, CodeLocation caller, uint64_t probe,
                        StoreCall *row)
{
    const Program *program = program_numbered(programs, number);
    const FilePlan *plan = planner_find_probe(programs->planner, probe);
    if (!plan)
        return false;
    uint64_t index = probe - plan->first_probe;
    bool is_from_agent = program->agent && location_module(caller) == program->agent->id;
    CodeLocation callee = 0;
    if (index < plan->starts->len) {
        callee = location_make(plan->module->id, g_array_index(plan->starts, uint32_t, index));
        if (!is_kept_at_entry(programs, program, caller, callee))
            return false;
    } else {
        const Import *import = &g_array_index(plan->imports, Import, index - plan->starts->len);
        callee = imported_callee(programs, program, plan, import);
    }
    if (!callee)
        return false;
    row->caller_id = caller && !is_from_agent ? location_id(programs, caller) : 0;
    row->callee_id = location_id(programs, callee);
    return true;
}
