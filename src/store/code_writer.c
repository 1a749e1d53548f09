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
}
