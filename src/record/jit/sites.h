/* Gives each address of one process's generated code a location, for as long as it means one thing.
 *
 * A sample cannot wait for its name, so an address that has none yet gets a location of its own,
 * which is named later. If it turns out to have changed its meaning while it was being sampled, the
 * samples from then on are corrected when the result is finished. */
#pragma once

#include "record/jit/names.h"

typedef struct {
    const GeneratedName *name; /* NULL if it has none */
    uint64_t offset;           /* in its code */
    int64_t until_ns;          /* when that may change, as far as is known */
} Meaning;

typedef struct {
    Meaning (*find)(void *context, uint64_t address, int64_t time_ns);
    void *context;
    uint64_t edition; /* changes whenever `find` may have other answers */
    bool is_behind;   /* its answers are of no use for now */
    bool may_be_late; /* its answers about the past may yet change */
} Lexicon;

typedef struct Sites Sites;

Sites *sites_new(JitNames *names);
void sites_free(Sites *sites);

CodeLocation sites_locate(Sites *sites, const Lexicon *lexicon, uint64_t address, int64_t time_ns);

/* Tries to name those that have no name, but at most `effort` of them. */
void sites_name(Sites *sites, const Lexicon *lexicon, guint effort);
bool sites_lack_names(const Sites *sites);

/* Once the lexicon is complete. */
void sites_finish(Sites *sites, const Lexicon *lexicon);
