/* Gives locations their functions and lines, opening each module's symbols once. */
#pragma once

#include "record/batch.h"
#include "symbols/symbols.h"

typedef struct Namer Namer;

typedef struct {
    NewLocation location;
    guint first_frame;
    guint frame_count;
} NamedLocation;

typedef struct {
    GArray *modules;   /* StoreModule, for each that these locations are in */
    GArray *locations; /* NamedLocation */
    GArray *frames;    /* StoreFrame */
    GArray *objects;   /* StoreObject: the variables among them */
} Names;

/* One thread at a time may use a namer, but any may call namer_current_module. */
Namer *namer_new(SymbolsEffort effort);
void namer_free(Namer *namer);

/* The text in the result lives as long as the namer. */
Names *namer_name(Namer *namer, const GArray *new_locations, const GArray *new_objects);
void names_free(Names *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Names, names_free)

/* NULL if the module's file cannot be trusted to describe the code that ran. */
Symbols *namer_symbols(Namer *namer, const Module *module);

/* The one being worked on, or NULL. */
const Module *namer_current_module(const Namer *namer);

/* The store counts ids from 1. */
static inline uint32_t module_row_id(const Module *module)
{
    return module->id + 1;
}
