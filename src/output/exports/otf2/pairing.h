/* Readers pair sends with receives, and collectives with one another, by counting them. One that
 * lacks its other side would shift all that follow, so only those that are whole get a record. */
#pragma once

#include "output/exports/mpi_steps.h"
#include "output/exports/otf2/places.h"

typedef struct Pairing Pairing;

Pairing *pairing_new(const Result *result, const Places *places);
void pairing_free(Pairing *pairing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pairing, pairing_free)

/* Returns the step's serial number. */
size_t pairing_add(Pairing *pairing, const LaidStep *laid);

/* Once all have been added. The step that begins a send stands for it, and the one that ends a
 * receive or a collective. */
bool pairing_is_whole(const Pairing *pairing, size_t serial);
int64_t pairing_count_lone(const Pairing *pairing);
