/* The global definitions, each written before anything refers to it. */
#pragma once

#include "output/exports/otf2/archive.h"
#include "output/exports/otf2/places.h"

#define NO_OPERATION UINT8_MAX

typedef enum {
    ATTRIBUTE_CALLER,
    ATTRIBUTE_LINE,
    ATTRIBUTE_POLLS,
    ATTRIBUTE_UNFINISHED,
} Attribute;

typedef struct {
    bool is_defined;
    OTF2_RegionRef region;
    OTF2_StringRef caller;
    OTF2_SourceCodeLocationRef line; /* may be undefined */
    OTF2_CollectiveOp operation;     /* or NO_OPERATION */
} SiteDefinition;

typedef struct Definitions Definitions;

/* Writes the clock, the attributes, the nodes and a location group for each of the ranks. */
Definitions *definitions_new(Archive *archive, const Result *result, const Places *places,
                             int64_t start_ns, int64_t end_ns);
void definitions_free(Definitions *definitions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Definitions, definitions_free)

const SiteDefinition *definitions_site(Definitions *definitions, uint32_t site_id);

/* The region for a process's time outside MPI. */
OTF2_RegionRef definitions_program(Definitions *definitions, uint32_t process_id);

/* Each communicator that one-sided calls use stands for a window. */
OTF2_RmaWinRef definitions_window(Definitions *definitions, const Communicator *communicator);

void definitions_add_location(Definitions *definitions, OTF2_LocationRef location,
                              uint32_t thread_id, uint64_t events);

/* Writes the communicators and windows. A rank's first location is its index. */
void definitions_finish(Definitions *definitions);
