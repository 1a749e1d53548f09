#include "store/code_writer.h"

#include "store/listing.h"
#include "store/optional_tables.h"

StoreListing *store_listing_new(void)
{
    StoreListing *listing = g_new0(StoreListing, 1);
    listing->origins = g_array_set_size(g_array_new(false, true, sizeof(StoreOrigin)), 1);
    listing->text = g_string_chunk_new(4096);
    return listing;
}

void store_listing_free(StoreListing *listing)
{
    g_clear_pointer(&listing->instructions, g_array_unref);
    g_array_unref(listing->origins);
    g_string_chunk_free(listing->text);
    g_free(listing);
}

static GArray *number_origins(StoreWriter *writer, const StoreListing *listing)
{
    GArray *numbered = g_array_set_size(g_array_new(false, true, sizeof(CodeOrigin)), 1);
    for (guint i = 1; i < listing->origins->len; i++) {
        const StoreOrigin *named = &g_array_index(listing->origins, StoreOrigin, i);
        CodeOrigin origin = {.parent = named->parent, .frame.line = named->frame.line};
        origin.frame.function_id =
            store_writer_function_id(writer, listing->routine.module_id, &named->frame);
        origin.frame.file_id = store_writer_file_id(writer, named->frame.file);
        g_array_append_val(numbered, origin);
    }
    return numbered;
}

/* No sample need land in a file that matters: a caller's, or that of an inlined load which stalls.
 * The system's headers are many and large, so only their loads count. */
static void embed_sources(StoreWriter *writer, const StoreListing *listing, const GArray *origins)
{
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < listing->instructions->len; i++) {
        const StoreInstruction *instruction =
            &g_array_index(listing->instructions, StoreInstruction, i);
        const StoreOrigin *named =
            &g_array_index(listing->origins, StoreOrigin, instruction->origin);
        uint32_t file_id = g_array_index(origins, CodeOrigin, instruction->origin).frame.file_id;
        bool matters =
            file_id && (!named->parent || !g_str_has_prefix(named->frame.file, "/usr/") ||
                        (instruction->traits & (STORE_LOADS | STORE_ON_STACK)) == STORE_LOADS);
        if (matters && g_hash_table_add(done, GUINT_TO_POINTER(file_id)))
            store_writer_embed_source(writer, file_id, listing->routine.module_id);
    }
}

void store_writer_add_listing(StoreWriter *writer, const StoreListing *listing)
{
    const StoreRoutine *routine = &listing->routine;
    Connection *connection = store_writer_tables(writer, OPTIONAL_CODE);
    uint32_t function = store_writer_function_id(writer, routine->module_id, &listing->function);
    if (!listing->instructions) {
        PUT(connection, "REPLACE INTO unlisted VALUES (?, ?)", number(function),
            text(listing->omission));
        return;
    }
    g_autoptr(GArray) origins = number_origins(writer, listing);
    g_autoptr(GBytes) block = listing_pack(listing->instructions, origins);
    PUT(connection, "INSERT INTO routines VALUES (NULL, ?, ?, ?, ?, ?, ?)",
        number(routine->module_id), number(function), number((int64_t)routine->address),
        number((int64_t)routine->size), number_unless(routine->optimised, STORE_UNKNOWN),
        blob(block));
    if (listing->deserves_source)
        embed_sources(writer, listing, origins);
}
