#include "record/code/routine.h"

#include <inttypes.h>

#include "isa/listing.h"
#include "symbols/sections.h"

#define OVERWRITTEN "its file was overwritten during the run"

enum {
    LONGEST_NAME = 160
}; /* leaves room for the rest of an instruction's text */

typedef struct {
    const Module *module;
    Symbols *symbols;
    GString *name;
} Naming;

static const char *name_address(void *context, uint64_t address)
{
    Naming *naming = context;
    const Module *module = naming->module;
    g_autofree char *name = symbols_name_address(naming->symbols, address);
    EhFunction function;
    if (!name && eh_frame_find(&module->eh_frame, address, &function) && function.start == address)
        name = g_strdup_printf("%s+0x%" PRIx64, module->name, address);
    if (!name)
        return NULL;
    g_string_assign(naming->name, name);
    if (naming->name->len > LONGEST_NAME) {
        const char *cut = g_utf8_find_prev_char(name, name + LONGEST_NAME) ?: name;
        g_string_append(g_string_truncate(naming->name, (size_t)(cut - name)), "...");
    }
    return naming->name->str;
}

static guint hash_origin(const void *key)
{
    const StoreOrigin *origin = key;
    return (origin->parent * 31 + origin->frame.line) * 31 + g_direct_hash(origin->frame.function);
}

/* Equal strings of one Symbols are one string. */
static gboolean is_same_origin(const void *left, const void *right)
{
    const StoreOrigin *one = left, *other = right;
    const StoreFrame *a = &one->frame, *b = &other->frame;
    return one->parent == other->parent && a->line == b->line && a->file == b->file &&
           a->function == b->function && a->signature == b->signature &&
           a->function_file == b->function_file && a->function_line == b->function_line;
}

static uint32_t intern_origin(GHashTable *known, GArray *origins, StoreOrigin origin)
{
    uint32_t index = GPOINTER_TO_UINT(g_hash_table_lookup(known, &origin));
    if (index || origins->len > STORE_MOST_ORIGINS)
        return index ?: origin.parent;
    g_hash_table_insert(known, g_memdup2(&origin, sizeof origin), GUINT_TO_POINTER(origins->len));
    return g_array_append_val(origins, origin)->len - 1;
}

/* Each chain starts at the routine's function, even where debug data does not cover a byte. */
static void trace_origins(Symbols *symbols, StoreListing *listing)
{
    g_autoptr(GHashTable) known = g_hash_table_new_full(hash_origin, is_same_origin, g_free, NULL);
    g_autoptr(GArray) frames = g_array_new(false, true, sizeof(SymbolFrame));
    for (guint i = 0; i < listing->instructions->len; i++) {
        StoreInstruction *instruction = &g_array_index(listing->instructions, StoreInstruction, i);
        symbols_resolve_quietly(symbols, instruction->address, g_array_set_size(frames, 0));
        g_array_set_size(frames, CLAMP(frames->len, 1, STORE_DEEPEST_ORIGIN));
        for (guint depth = 0; depth < frames->len; depth++) {
            const SymbolFrame *found = &g_array_index(frames, SymbolFrame, depth);
            StoreOrigin origin = {instruction->origin, listing->function};
            if (depth > 0)
                origin.frame = (StoreFrame){found->function, found->signature, found->function_file,
                                            found->function_line};
            origin.frame.file = found->file;
            origin.frame.line = found->line;
            instruction->origin = intern_origin(known, listing->origins, origin);
        }
    }
}

StoreListing *routine_leave_out(const Routine *routine, const char *reason)
{
    StoreListing *listing = store_listing_new();
    listing->routine = (StoreRoutine){.module_id = module_row_id(routine->sampled.module),
                                      .address = routine->code.address,
                                      .size = routine->code.size};
    listing->function = routine->function;
    listing->omission = reason;
    return listing;
}

StoreListing *routine_list(Namer *namer, const Routine *routine)
{
    const Module *module = routine->sampled.module;
    StoreListing *listing = routine_leave_out(routine, OVERWRITTEN);
    g_autoptr(GString) name = g_string_new(NULL);
    Naming naming = {module, namer_symbols(namer, module), name};
    if (!naming.symbols)
        return listing;

    ListingRequest request = {routine->code, elf_image_machine(module->file.image), name_address,
                              &naming, listing->text};
    listing->instructions = listing_decode(&request);
    if (!listing->instructions) {
        listing->omission = "its code is for another kind of processor";
        return listing;
    }
    trace_origins(naming.symbols, listing);
    listing->routine.optimised = symbols_is_optimised(naming.symbols, routine->sampled.address);
    if (elf_image_was_overwritten(module->file.image))
        g_clear_pointer(&listing->instructions, g_array_unref);
    return listing;
}
