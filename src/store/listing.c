/* What follows from an instruction's bytes stands together with its text, so that a repeated
 * instruction compresses to one match. What differs from place to place has columns of its own. */
#include "store/listing.h"

#include <inttypes.h>
#include <string.h>

#include "store/compress.h"
#include "store/varint.h"

enum {
    PART_ORIGINS,
    PART_FORMS,
    PART_TARGETS,
    PART_PLACES,
    PARTS
};

enum {
    KIND_WORK = 8, /* times the work, and likewise */
    KIND_WIDTH = 32,
    LONGEST_INSTRUCTION = 15,
    LARGEST_BLOCK = 32 << 20,
    TARGET_TEXT_BYTES = sizeof " 0x0123456789abcdef",
};

static bool may_have_target(const StoreInstruction *instruction)
{
    return instruction->flow >= STORE_FLOW_BRANCH && instruction->flow <= STORE_FLOW_CALL;
}

static void spell_target(char text[TARGET_TEXT_BYTES], uint64_t target)
{
    g_snprintf(text, TARGET_TEXT_BYTES, " 0x%" PRIx64, target);
}

static void put_origins(GByteArray *part, const GArray *origins)
{
    const CodeOrigin *all = (const CodeOrigin *)origins->data;
    uint64_t function = 0, file = 0, line = 0;
    varint_put(part, origins->len - 1);
    for (guint i = 1; i < origins->len; i++)
        varint_put(part, all[i].parent ? i - all[i].parent : 0);
    for (guint i = 1; i < origins->len; i++) {
        varint_put_difference(part, &function, all[i].frame.function_id);
        varint_put_difference(part, &file, all[i].frame.file_id);
        varint_put_difference(part, &line, all[i].frame.line);
    }
}

static void put_form(GByteArray *part, const StoreInstruction *instruction)
{
    size_t length = strlen(instruction->text);
    if (instruction->target) {
        char target[TARGET_TEXT_BYTES];
        spell_target(target, instruction->target);
        if (g_str_has_suffix(instruction->text, target))
            length -= strlen(target) - 1;
    }
    varint_put(part, instruction->size);
    varint_put(part,
               instruction->flow + KIND_WORK * instruction->work + KIND_WIDTH * instruction->width);
    varint_put(part, instruction->traits);
    varint_put(part, instruction->writes);
    varint_put(part, instruction->reads);
    varint_put(part, instruction->addresses_by);
    varint_put(part, varint_zigzag((uint64_t)(int64_t)instruction->step));
    g_byte_array_append(part, (const uint8_t *)instruction->text, (guint)length);
    varint_put(part, 0);
}

GBytes *listing_pack(const GArray *instructions, const GArray *origins)
{
    GByteArray *parts[PARTS];
    for (int i = 0; i < PARTS; i++)
        parts[i] = g_byte_array_new();
    put_origins(parts[PART_ORIGINS], origins);
    varint_put(parts[PART_FORMS], instructions->len);
    uint64_t origin = 0;
    for (guint i = 0; i < instructions->len; i++) {
        const StoreInstruction *instruction = &g_array_index(instructions, StoreInstruction, i);
        uint64_t distance = instruction->target - instruction->address;
        put_form(parts[PART_FORMS], instruction);
        if (may_have_target(instruction))
            varint_put(parts[PART_TARGETS], instruction->target ? 1 + varint_zigzag(distance) : 0);
        varint_put_difference(parts[PART_PLACES], &origin, instruction->origin);
    }
    GBytes *block = store_compress(parts, PARTS);
    for (int i = 0; i < PARTS; i++)
        g_byte_array_unref(parts[i]);
    return block;
}

static uint64_t take_at_most(VarintCursor *cursor, uint64_t limit)
{
    return varint_at_most(cursor, varint_take(cursor), limit);
}

static void take_origins(VarintCursor *cursor, GArray *origins)
{
    guint count = (guint)take_at_most(cursor, MIN(STORE_MOST_ORIGINS, cursor->left));
    CodeOrigin *all = (CodeOrigin *)g_array_set_size(origins, count + 1)->data;
    g_autofree uint32_t *depths = g_new0(uint32_t, count + 1);
    for (guint i = 1; i <= count; i++) {
        uint32_t distance = (uint32_t)take_at_most(cursor, i - 1);
        all[i].parent = distance ? i - distance : 0;
        depths[i] = varint_at_most(cursor, depths[all[i].parent] + 1, STORE_DEEPEST_ORIGIN);
    }
    uint64_t function = 0, file = 0, line = 0;
    for (guint i = 1; i <= count; i++) {
        all[i].frame.function_id = varint_take_difference(cursor, &function, UINT32_MAX);
        all[i].frame.file_id = varint_take_difference(cursor, &file, UINT32_MAX);
        all[i].frame.line = varint_take_difference(cursor, &line, UINT32_MAX);
    }
}

static const char *take_text(VarintCursor *cursor)
{
    const char *text = (const char *)cursor->next;
    size_t room = MIN(cursor->left, STORE_LONGEST_INSTRUCTION_TEXT);
    size_t length = strnlen(text, room);
    if (length == room) {
        cursor->damaged = true;
        return "";
    }
    cursor->next += length + 1;
    cursor->left -= length + 1;
    return text;
}

/* Its text lies in the block. */
static StoreInstruction take_form(VarintCursor *cursor, uint64_t address)
{
    StoreInstruction form = {.address = address};
    form.size = take_at_most(cursor, LONGEST_INSTRUCTION);
    uint64_t kind = varint_take(cursor);
    form.flow = varint_at_most(cursor, kind % KIND_WORK, STORE_FLOWS - 1);
    form.work = varint_at_most(cursor, kind % KIND_WIDTH / KIND_WORK, STORE_WORKS - 1);
    form.width = varint_at_most(cursor, kind / KIND_WIDTH, STORE_WIDTHS - 1);
    form.traits = varint_take(cursor) & STORE_ALL_TRAITS;
    form.writes = varint_take(cursor);
    form.reads = varint_take(cursor);
    form.addresses_by = varint_take(cursor);
    form.reads |= form.addresses_by;
    form.step = (int32_t)varint_unzigzag(take_at_most(cursor, UINT32_MAX));
    form.text = take_text(cursor);
    cursor->damaged |= form.size == 0;
    return form;
}

static const char *keep_text(GStringChunk *chunk, const StoreInstruction *instruction)
{
    if (!instruction->target || !g_str_has_suffix(instruction->text, " "))
        return g_string_chunk_insert(chunk, instruction->text);
    char target[TARGET_TEXT_BYTES];
    spell_target(target, instruction->target);
    g_autofree char *whole = g_strconcat(instruction->text, target + 1, NULL);
    return g_string_chunk_insert(chunk, whole);
}

static void take_instructions(VarintCursor *cursor, const StoreRoutine *routine,
                              CodeListing *listing)
{
    uint64_t count = take_at_most(cursor, routine->size), size = 0;
    for (uint64_t i = 0; i < count && !cursor->damaged; i++) {
        StoreInstruction form = take_form(cursor, routine->address + size);
        g_array_append_val(listing->instructions, form);
        size += form.size;
    }
    cursor->damaged |= size != routine->size;

    StoreInstruction *all = (StoreInstruction *)listing->instructions->data;
    for (guint i = 0; i < listing->instructions->len; i++) {
        uint64_t distance = may_have_target(&all[i]) ? varint_take(cursor) : 0;
        all[i].target = distance ? all[i].address + varint_unzigzag(distance - 1) : 0;
        all[i].text = keep_text(listing->text, &all[i]);
    }
    uint64_t origin = 0;
    for (guint i = 0; i < listing->instructions->len; i++)
        all[i].origin = varint_take_difference(cursor, &origin, listing->origins->len - 1);
}

CodeListing *listing_unpack(const void *block, size_t size, const StoreRoutine *routine)
{
    g_autoptr(GBytes) bytes = store_decompress(block, size, LARGEST_BLOCK);
    if (!bytes || g_bytes_get_size(bytes) == 0)
        return NULL;
    VarintCursor cursor = {0};
    cursor.next = g_bytes_get_data(bytes, &cursor.left);
    g_autoptr(CodeListing) listing = g_new(CodeListing, 1);
    *listing =
        (CodeListing){g_array_new(false, false, sizeof(StoreInstruction)),
                      g_array_new(false, true, sizeof(CodeOrigin)), g_string_chunk_new(4096)};
    take_origins(&cursor, listing->origins);
    take_instructions(&cursor, routine, listing);
    return cursor.damaged || cursor.left > 0 ? NULL : g_steal_pointer(&listing);
}

void code_listing_free(CodeListing *listing)
{
    if (!listing)
        return;
    g_array_unref(listing->instructions);
    g_array_unref(listing->origins);
    g_string_chunk_free(listing->text);
    g_free(listing);
}
