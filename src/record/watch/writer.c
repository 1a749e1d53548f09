#include "record/watch/writer.h"

#include "arch/arch.h"
#include "isa/listing.h"
#include "symbols/sections.h"

enum {
    LONGEST_INSTRUCTION = 15,
};

static const char *no_name(void *context, uint64_t address)
{
    (void)context;
    (void)address;
    return NULL;
}

static GArray *decode_through(const Module *module, uint64_t address, GStringChunk *text)
{
    Span segment = elf_image_segment_at(module->file.image, address - 1);
    uint64_t start = module_function_start(module, address - 1);
    if (!span_holds(segment, start) || address - start > STORE_LARGEST_ROUTINE)
        return NULL;
    Span code = cursor_from(segment, start - segment.address).rest;
    code.size = MIN(code.size, address - start + LONGEST_INSTRUCTION);
    return listing_decode(
        &(ListingRequest){code, elf_image_machine(module->file.image), no_name, NULL, text});
}

static bool has_traits(const StoreInstruction *instruction, unsigned traits)
{
    return (instruction->traits & traits) == traits;
}

/* Arm stops before a write. x86 stops after it, but within a `rep stos` that has more to do. */
CodeLocation writer_before(const Modules *modules, CodeLocation stop)
{
    if (ARCH_HAS_LINK_REGISTER)
        return stop;
    const Module *module = modules_get(modules, location_module(stop));
    uint64_t address = location_address(stop);
    g_autoptr(GStringChunk) text = g_string_chunk_new(4096);
    g_autoptr(GArray) listing = module->file.image ? decode_through(module, address, text) : NULL;
    for (guint i = 0; listing && i < listing->len; i++) {
        const StoreInstruction *last = &g_array_index(listing, StoreInstruction, i);
        if (last->address + last->size != address)
            continue;
        bool is_within = !has_traits(last, STORE_STORES) && i + 1 < listing->len &&
                         has_traits(last + 1, STORE_STORES | STORE_REPEATS);
        return is_within ? stop : stop - last->size;
    }
    /* Its last byte has the right line too. */
    return stop - 1;
}
