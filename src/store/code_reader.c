/* The reader's part for code.sql. */
#include "store/code_reader.h"

#include "store/listing.h"
#include "store/scan.h"
#include "store/untrusted.h"

void scan_read_routine(Scan *scan)
{
    scan_take_id(scan, ROUTINES);
    StoreRoutine routine = {
        .module_id = scan_reference(scan, 1, MODULES),
        .function_id = scan_reference(scan, 2, FUNCTIONS),
        .address = (uint64_t)scan_integer(scan, 3),
        .size = (uint64_t)scan_integer(scan, 4),
        .optimised = MIN(scan_amount(scan, 5), 1),
    };
    scan_require(scan,
                 routine.size <= STORE_LARGEST_ROUTINE &&
                     routine.address + routine.size > routine.address,
                 "a routine has an impossible size");
    g_array_append_val(scan->source->rows[ROUTINES], routine);
}

typedef struct {
    const StoreRoutine *routine;
    CodeListing *listing;
} ListingRead;

static void read_listing(Scan *scan)
{
    ListingRead *read = scan->context;
    const void *block = sqlite3_column_blob(scan->row, 0);
    code_listing_free(read->listing);
    read->listing = listing_unpack(block, sqlite3_column_bytes(scan->row, 0), read->routine);
    scan_require(scan, read->listing != NULL, "a routine's instructions cannot be decoded");
    for (guint i = 1; read->listing && i < read->listing->origins->len; i++) {
        ResultFrame *frame = &g_array_index(read->listing->origins, CodeOrigin, i).frame;
        bool has_file = frame->file_id != 0;
        frame->function_id = scan_index_of(scan->source, FUNCTIONS, frame->function_id);
        frame->file_id = scan_index_of(scan->source, FILES, frame->file_id);
        scan_require(scan, frame->function_id && (frame->file_id || !has_file),
                     "a routine refers to a row that is missing");
    }
}

CodeListing *result_read_listing(const Result *result, uint32_t routine_id, GError **error)
{
    ListingRead read = {&result->routines[routine_id]};
    Scan scan = {.source = result->source, .context = &read};
    g_autofree char *query =
        g_strdup_printf("SELECT instructions FROM routines WHERE id = %" G_GINT64_FORMAT,
                        g_array_index(result->source->ids[ROUTINES], int64_t, routine_id));
    if (!scan_rows(&scan, result->path, query, read_listing, error))
        g_clear_pointer(&read.listing, code_listing_free);
    else if (!read.listing)
        untrusted_fail_damaged(error, result->path, "a routine is missing");
    return read.listing;
}

void scan_read_unlisted(Scan *scan)
{
    GArray *reasons =
        g_array_set_size(scan->source->rows[UNLISTED], scan->source->rows[FUNCTIONS]->len);
    g_array_index(reasons, const char *, scan_reference(scan, 0, FUNCTIONS)) =
        scan_text_or(scan, 1, NULL);
}

const char *result_omission_of(const Result *result, uint32_t function_id)
{
    const GArray *reasons = result->source->rows[UNLISTED];
    return function_id < reasons->len ? g_array_index(reasons, const char *, function_id) : NULL;
}

char *result_explain_missing_code(const Result *result, uint32_t function_id)
{
    if (result_omission_of(result, function_id))
        return g_strdup(result_omission_of(result, function_id));

    const StoreModule *module = result_module_of(result, function_id);
    if (result->routine_count <= 1 && result->run.vector_bits == STORE_UNKNOWN)
        return g_strdup("the result is from a Dwell that kept no instructions; record it again");
    if (store_module_is_generated(module))
        return g_strdup("its code was made at run time, and is in no file; --view lines shows what "
                        "the runtime told of its source");
    if (store_module_is_kernel(module))
        return g_strdup("the kernel's code is not kept");
    if (!module->path || !module->names)
        return g_strdup("its code is in none of the program's files");
    if (module->problem && g_str_equal(module->names, "none"))
        return g_strdup_printf("%s could not be used: %s", module->name, module->problem);
    if (result->run.finished != 1)
        return g_strdup("it had too few samples when the result was last written");
    return g_strdup("it has too few samples for code of its size; record for longer, or with a "
                    "higher -F");
}
