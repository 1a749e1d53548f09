/* The block that holds a routine's instructions. docs/result-format.md describes it. */
#pragma once

#include "store/code_reader.h"

/* On both sides of these, the origins have the ids that the file uses. */
GBytes *listing_pack(const GArray *instructions, const GArray *origins);

/* NULL if it is damaged, or does not cover exactly the routine. */
CodeListing *listing_unpack(const void *block, size_t size, const StoreRoutine *routine);
