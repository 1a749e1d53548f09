/* A routine's instructions, which are read on demand. */
#pragma once

#include "store/reader.h"

/* A source line of a function. Inlined code has a parent: the line that calls it. */
typedef struct {
    uint32_t parent; /* a lower index, or 0 */
    ResultFrame frame;
} CodeOrigin;

typedef struct {
    GArray *instructions; /* of StoreInstruction, by address and without gaps; at least one */
    GArray *origins;      /* of CodeOrigin; element 0 is blank */
    GStringChunk *text;
} CodeListing;

/* Everything in it has been checked. NULL if the result is damaged. */
CodeListing *result_read_listing(const Result *result, uint32_t routine_id, GError **error);
void code_listing_free(CodeListing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeListing, code_listing_free)

/* Why code of a hot function was left out, or NULL. */
const char *result_omission_of(const Result *result, uint32_t function_id);

/* Why the result lacks instructions of a function, as a clause without a full stop. */
char *result_explain_missing_code(const Result *result, uint32_t function_id);
