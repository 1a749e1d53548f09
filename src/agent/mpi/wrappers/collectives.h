/* Collectives. All follow a real call that has succeeded, and read only the arguments that are
 * significant on this rank: the others may be anything.
 *
 * A rank is said to send what its send buffer holds, and to receive what its receive buffer gets,
 * its own share included. MPI_IN_PLACE changes neither figure. */
#pragma once

#include "agent/mpi/wrappers/call.h"

#define NO_ROOT MPI_UNDEFINED

/* A buffer's block for each peer. */
typedef struct {
    int64_t count;
    const void *counts; /* instead, of int or of MPI_Count */
    size_t count_size;
    MPI_Datatype type;
    const MPI_Datatype *types; /* instead */
} Blocks;

#define EVEN(n, t) (&(Blocks){.count = n, .type = t})
#define VARIED(ns, t) (&(Blocks){.counts = ns, .count_size = sizeof(*(ns)), .type = t})
#define MIXED(ns, ts) (&(Blocks){.counts = ns, .count_size = sizeof(*(ns)), .types = ts})

#pragma GCC visibility push(hidden)

void took_part(Call *call, int root, int64_t sent_bytes, int64_t received_bytes);

void broadcast(Call *call, int64_t count, MPI_Datatype type, int root);
void reduced(Call *call, int64_t count, MPI_Datatype type, int root);
void reduced_for_all(Call *call, int64_t count, MPI_Datatype type);
void scanned_exclusively(Call *call, int64_t count, MPI_Datatype type);
void reduced_and_scattered(Call *call, const Blocks *blocks);

/* `own` is the buffer that may be MPI_IN_PLACE. */
void gathered(Call *call, const void *own, const Blocks *out, const Blocks *in, int root);
void scattered(Call *call, const void *own, const Blocks *out, const Blocks *in, int root);
void gathered_for_all(Call *call, const void *own, const Blocks *out, const Blocks *in);
void exchanged(Call *call, const void *own, const Blocks *out, const Blocks *in);
void gathered_from_neighbours(Call *call, const Blocks *out, const Blocks *in);
void exchanged_with_neighbours(Call *call, const Blocks *out, const Blocks *in);

/* Collectives that make a communicator, a window or a file; MPI_COMM_NULL is allowed. */
void duplicated(Call *call, Owner owner, uint64_t key);
void divided(Call *call, MPI_Comm made);
/* As communicator_form has it. */
void formed(MPI_Comm made, int tag);

/* These make the real call, even within another. */
int free_communicator(int (*next)(MPI_Comm *), MPI_Comm *handle);
int free_window(int (*next)(MPI_Win *), MPI_Win *handle);
int free_file(int (*next)(MPI_File *), MPI_File *handle);

#pragma GCC visibility pop
