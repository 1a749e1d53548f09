#include "isa/imports.h"

enum {
    STEP_LIMIT = 20000,
};

/* Follows the value that one instruction loaded, along every path, until it is overwritten. */
typedef struct {
    Survey *survey;
    const Function *function;
    unsigned number; /* of the register */
    GArray *pending; /* uint32_t */
    GHashTable *seen;
    Instruction transfer; /* one that goes to the value; its size is 0 if none does */
    bool escapes;
} Trail;

static void go_to(Trail *trail, uint64_t address)
{
    if (address < trail->function->start || address >= trail->function->end)
        trail->escapes = true;
    else if (g_hash_table_add(trail->seen, GSIZE_TO_POINTER(address)))
        g_array_append_val(trail->pending, (uint32_t){(uint32_t)address});
}

static void go_to_all_cases(Trail *trail)
{
    bool has_any = false;
    for (uint32_t at = trail->function->start + 1; at < trail->function->end; at++) {
        if (survey_marks(trail->survey, at) & MARK_PINNED) {
            go_to(trail, at);
            has_any = true;
        }
    }
    trail->escapes |= !has_any;
}

static void go_on(Trail *trail, const Instruction *instruction)
{
    if (instruction->flow == FLOW_CALL) {
        const Range *guarded = range_index_find(trail->survey->landing_pads, instruction->address);
        if (guarded)
            go_to(trail, guarded->value);
    } else if (instruction->is_direct) {
        go_to(trail, instruction->target);
    } else if (instruction->flow == FLOW_JUMP) {
        go_to_all_cases(trail);
    }
    bool is_last_call =
        instruction->flow == FLOW_CALL && instruction_end(instruction) == trail->function->end;
    if (!instruction_ends_flow(instruction) && !is_last_call)
        go_to(trail, instruction_end(instruction));
}

static void step(Trail *trail, const Instruction *instruction)
{
    RegisterUse use = instruction_use_of(instruction, trail->number);
    bool is_lost_in_call = !register_survives_calls(trail->number);
    if (use == USE_AS_TARGET) {
        trail->escapes |= trail->transfer.size && trail->transfer.flow != instruction->flow;
        trail->transfer = *instruction;
        if (instruction->flow == FLOW_JUMP || is_lost_in_call)
            return;
    } else if (use == USE_OVERWRITE) {
        return;
    } else if (use == USE_READ || instruction->flow == FLOW_RETURN ||
               (instruction->flow == FLOW_CALL && is_lost_in_call)) {
        trail->escapes = true;
        if (use != USE_READ)
            return;
    }
    go_on(trail, instruction);
}

/* Returns the address of an instruction that calls what `load` loads, or 0. */
static uint32_t follow_load(Survey *survey, const Instruction *load, bool *escapes)
{
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    Trail trail = {survey, functions_find(survey->functions, load->address),
                   instruction_loaded_register(load), pending, seen};
    if (!trail.function)
        return 0;
    go_to(&trail, instruction_end(load));
    for (guint i = 0; i < pending->len && !(trail.escapes && trail.transfer.size); i++) {
        Instruction instruction;
        if (i == STEP_LIMIT ||
            !survey_decode(survey, g_array_index(pending, uint32_t, i), &instruction)) {
            trail.escapes = true;
            break;
        }
        step(&trail, &instruction);
    }
    *escapes = trail.escapes;
    return trail.transfer.address;
}

static uint32_t import_of(Imports *found, GHashTable *indexes, Slot *slot)
{
    void *index = GUINT_TO_POINTER(found->imports->len);
    if (!g_hash_table_lookup_extended(indexes, slot, NULL, &index)) {
        index = GUINT_TO_POINTER(found->imports->len);
        g_hash_table_insert(indexes, slot, index);
        g_array_append_val(found->imports, ((Import){*slot}));
    }
    return GPOINTER_TO_UINT(index);
}

Imports imports_find(Survey *survey)
{
    Imports found = {g_array_new(false, false, sizeof(Import)),
                     g_array_new(false, false, sizeof(ImportSite))};
    g_autoptr(GHashTable) indexes = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < survey->slot_uses->len; i++) {
        Instruction use;
        if (!survey_decode(survey, g_array_index(survey->slot_uses, uint32_t, i), &use) ||
            use.is_immovable)
            continue;
        bool escapes = false;
        uint32_t transfer = use.is_word_load ? follow_load(survey, &use, &escapes) : use.address;
        Slot *slot = g_hash_table_lookup(survey->slots, GSIZE_TO_POINTER(use.target));
        if (!transfer || !slot)
            continue;
        ImportSite site = {use.address, import_of(&found, indexes, slot), transfer};
        if (escapes)
            g_array_index(found.imports, Import, site.import).is_partly_seen = true;
        else
            g_array_append_val(found.sites, site);
    }
    return found;
}

void imports_clear(Imports *imports)
{
    g_clear_pointer(&imports->imports, g_array_unref);
    g_clear_pointer(&imports->sites, g_array_unref);
}
