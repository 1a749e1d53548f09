/* The MPI that these wrappers are built for. They do not link with it, as its file has many names
 * and may have been opened privately: what they need of it is looked up. */
#pragma once

#define OMPI_OMIT_MPI1_COMPAT_DECLS 1
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

/* Open MPI 5 has them, though its MPI_VERSION is 3. */
#ifdef MPI_SESSION_NULL
#define HAS_SESSIONS
#endif

/* All are local. None may be given a handle that MPI has not just accepted, as an error would reach
 * the program's handler. */
#define REAL_FUNCTIONS(X)                                                                          \
    X(Cart_shift)                                                                                  \
    X(Cartdim_get)                                                                                 \
    X(Comm_call_errhandler)                                                                        \
    X(Comm_group)                                                                                  \
    X(Comm_rank)                                                                                   \
    X(Comm_remote_group)                                                                           \
    X(Comm_test_inter)                                                                             \
    X(Dist_graph_neighbors_count)                                                                  \
    X(Error_class)                                                                                 \
    X(Get_library_version)                                                                         \
    X(Graph_neighbors_count)                                                                       \
    X(Group_free)                                                                                  \
    X(Group_incl)                                                                                  \
    X(Group_rank)                                                                                  \
    X(Group_size)                                                                                  \
    X(Group_translate_ranks)                                                                       \
    X(Query_thread)                                                                                \
    X(Request_free)                                                                                \
    X(Topo_test)                                                                                   \
    X(Type_size_x)

#ifdef OPEN_MPI
#define IS_OPEN_MPI true
#define REAL_VARIABLES(X)                                                                          \
    X(ompi_mpi_comm_null)                                                                          \
    X(ompi_mpi_comm_self)                                                                          \
    X(ompi_mpi_comm_world)                                                                         \
    X(ompi_mpi_datatype_null)                                                                      \
    X(ompi_mpi_group_null)                                                                         \
    X(ompi_mpi_op_no_op)                                                                           \
    X(ompi_request_null)
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)real.global)
#else
#define IS_OPEN_MPI false
#define REAL_VARIABLES(X)
#endif

typedef struct {
#define DECLARE(name) __typeof__(PMPI_##name) *name;
    REAL_FUNCTIONS(DECLARE)
#ifdef HAS_SESSIONS
    DECLARE(Group_from_session_pset) /* NULL in an older library with the same ABI */
#endif
#undef DECLARE
#define DECLARE(name) void *name;
    REAL_VARIABLES(DECLARE)
#undef DECLARE
} Real;

extern Real real __attribute__((visibility("hidden")));

/* A handle is a pointer in one MPI, and an int in the other. */
#define KEY(handle) ((uint64_t)(uintptr_t)(handle))

/* These fields are private, but programs allocate them, so they are part of the ABI. */
static inline int64_t status_bytes(const MPI_Status *status)
{
#ifdef OPEN_MPI
    return status->_ucount;
#else
    return (int64_t)((uint32_t)status->count_hi_and_cancelled >> 1) << 32 |
           (uint32_t)status->count_lo;
#endif
}

static inline bool status_is_cancelled(const MPI_Status *status)
{
#ifdef OPEN_MPI
    return status->_cancelled;
#else
    return status->count_hi_and_cancelled & 1;
#endif
}

static inline bool error_is(int error, int class)
{
    int found;
    return error != MPI_SUCCESS && real.Error_class(error, &found) == MPI_SUCCESS && found == class;
}

/* A message that was too long for its buffer is gone all the same. */
static inline bool message_has_arrived(int error)
{
    return error == MPI_SUCCESS || error_is(error, MPI_ERR_TRUNCATE);
}
