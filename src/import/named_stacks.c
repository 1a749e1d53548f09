#include "import/named_stacks.h"

#include "record/hash.h"

#define MOST_DEPTH 100000
#define MOST_FRAMES 2000000
#define MOST_CALLS 20000000
#define MOST_TEXT_BYTES (1 << 30)

typedef struct {
    uint64_t address;
    uint32_t module_id;
    uint32_t first_frame, frame_count;
} Location;

typedef struct {
    uint32_t parent_id, location_id;
    uint32_t depth;
} Node;

static const char *const stand_ins[] = {STORE_NOT_SAMPLED, STORE_TRUNCATED, STORE_KERNEL,
                                        STORE_NO_STACK, STORE_PROBE};

/* Element 0 of the modules, locations and nodes is blank. */
struct NamedStacks {
    GArray *modules, *frames, *locations, *nodes;
    GHashTable *module_ids; /* by name and path */
    GHashTable *node_ids;   /* by parent and location, which are in the pointer itself */
    uint32_t stand_in_ids[G_N_ELEMENTS(stand_ins)];
    size_t calls, text_bytes; /* a few bytes of a file can stand for many of either */
    const char *excess;
};

static GArray *new_table(unsigned row_size)
{
    return g_array_set_size(g_array_new(false, true, row_size), 1);
}

NamedStacks *named_stacks_new(void)
{
    NamedStacks stacks = {
        .modules = new_table(sizeof(StoreModule)),
        .frames = g_array_new(false, false, sizeof(StoreFrame)),
        .locations = new_table(sizeof(Location)),
        .nodes = new_table(sizeof(Node)),
        .module_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .node_ids = g_hash_table_new(hash_word_key, NULL),
    };
    return g_memdup2(&stacks, sizeof stacks);
}

void named_stacks_free(NamedStacks *stacks)
{
    g_array_unref(stacks->modules);
    g_array_unref(stacks->frames);
    g_array_unref(stacks->locations);
    g_array_unref(stacks->nodes);
    g_hash_table_unref(stacks->module_ids);
    g_hash_table_unref(stacks->node_ids);
    g_free(stacks);
}

static void count_text(NamedStacks *stacks, const char *text)
{
    if (text && !stacks->excess && (stacks->text_bytes += strlen(text)) > MOST_TEXT_BYTES)
        stacks->excess = "over 1 GiB of names";
}

uint32_t named_stacks_module(NamedStacks *stacks, StoreModule module)
{
    char *key = g_strconcat(module.name, "\n", module.path, NULL);
    count_text(stacks, key);
    count_text(stacks, module.build_id);
    module.id = GPOINTER_TO_UINT(g_hash_table_lookup(stacks->module_ids, key));
    if (!module.id) {
        module.id = stacks->modules->len;
        g_array_append_val(stacks->modules, module);
    }
    g_hash_table_insert(stacks->module_ids, key, GUINT_TO_POINTER(module.id));
    StoreModule *known = &g_array_index(stacks->modules, StoreModule, module.id);
    if (module.names && (!known->names || g_str_equal(known->names, "none")))
        known->names = module.names;
    known->remedy = known->remedy ?: module.remedy;
    return module.id;
}

uint32_t named_stacks_location(NamedStacks *stacks, uint32_t module_id, uint64_t address,
                               const StoreFrame *frames, size_t count)
{
    Location location = {address, module_id, stacks->frames->len, (uint32_t)count};
    g_array_append_vals(stacks->frames, frames, (guint)count);
    g_array_append_val(stacks->locations, location);
    for (const StoreFrame *frame = frames; frame < frames + count; frame++) {
        count_text(stacks, frame->function);
        count_text(stacks, frame->function_file);
        count_text(stacks, frame->file);
    }
    if (stacks->frames->len > MOST_FRAMES)
        stacks->excess = "over 2 million distinct frames";
    return stacks->locations->len - 1;
}

uint32_t named_stacks_stand_in(NamedStacks *stacks, const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(stand_ins); i++) {
        if (!g_str_equal(name, stand_ins[i]))
            continue;
        if (!stacks->stand_in_ids[i])
            stacks->stand_in_ids[i] = named_stacks_location(
                stacks, named_stacks_module(stacks, (StoreModule){.name = stand_ins[i]}), 0,
                &(StoreFrame){.function = stand_ins[i]}, 1);
        return stacks->stand_in_ids[i];
    }
    return 0;
}

uint32_t named_stacks_call(NamedStacks *stacks, uint32_t parent_id, uint32_t location_id)
{
    void *key = GSIZE_TO_POINTER((uint64_t)parent_id << 32 | location_id);
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(stacks->node_ids, key));
    if (id || stacks->excess)
        return id;
    uint32_t frames = g_array_index(stacks->locations, Location, location_id).frame_count;
    Node node = {parent_id, location_id,
                 g_array_index(stacks->nodes, Node, parent_id).depth + frames};
    if (node.depth > MOST_DEPTH)
        stacks->excess = "over 100,000 frames in a stack";
    if ((stacks->calls += frames) > MOST_CALLS)
        stacks->excess = "over 20 million distinct call paths";
    g_hash_table_insert(stacks->node_ids, key, GUINT_TO_POINTER(stacks->nodes->len));
    return g_array_append_val(stacks->nodes, node)->len - 1;
}

const char *named_stacks_excess(const NamedStacks *stacks)
{
    return stacks->excess;
}

void named_stacks_write(const NamedStacks *stacks, StoreWriter *writer)
{
    for (uint32_t id = 1; id < stacks->modules->len; id++)
        store_writer_put_module(writer, &g_array_index(stacks->modules, StoreModule, id));
    for (uint32_t id = 1; id < stacks->locations->len; id++) {
        const Location *location = &g_array_index(stacks->locations, Location, id);
        store_writer_put_location(writer, id, location->module_id, location->address,
                                  &g_array_index(stacks->frames, StoreFrame, location->first_frame),
                                  location->frame_count);
    }
    for (uint32_t id = 1; id < stacks->nodes->len; id++) {
        const Node *node = &g_array_index(stacks->nodes, Node, id);
        store_writer_add_stack(writer, id, node->parent_id, node->location_id);
    }
}

/* A stranger's profile could name a private file, which would then travel in the result. */
static bool names_only_source(const NamedStacks *stacks)
{
    g_autoptr(GRegex) source = g_regex_new(
        "^[^/]|\\.(c|cc|cpp|cxx|cs|cu|def|f|f90|go|h|hh|hpp|inc|java|js|kt|py|rb|rs|s|tcc|ts|zig)$|"
        "^/usr/include/(?!.*\\.\\.)",
        G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    for (uint32_t i = 0; i < stacks->frames->len; i++) {
        const char *file = g_array_index(stacks->frames, StoreFrame, i).file;
        if (file && !g_regex_match(source, file, 0, NULL))
            return false;
    }
    return true;
}

void named_stacks_finish(const NamedStacks *stacks, StoreRun run, StoreWriter *writer)
{
    run.finished = 1;
    store_writer_put_run(writer, &run);
    if (names_only_source(stacks))
        store_writer_embed_sources(writer);
}

bool stacks_refuse(const ImportOptions *options, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, IMPORT_ERROR, IMPORT_ERROR_FAILED, "%s: %s", options->name, cause);
    return false;
}
