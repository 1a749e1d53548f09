#include "isa/listing.h"

GArray *listing_decode(const ListingRequest *request G_GNUC_UNUSED)
{
    return NULL;
}
