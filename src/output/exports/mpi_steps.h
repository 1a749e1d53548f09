/* A selection's traced MPI calls, laid out on the time axis. */
#pragma once

#include "analysis/selection.h"
#include "store/mpi_reader.h"

typedef struct {
    StoreMpiStep step;
    /* Its call's times: within the range, and not before the end of its thread's last call. */
    int64_t start_ns;
    int64_t end_ns;
    bool is_first;      /* of its call */
    bool is_unfinished; /* the call had not returned when its rank was last seen */
} LaidStep;

/* Each thread's come in order. */
typedef void LaidStepVisitor(const LaidStep *laid, void *context);
bool mpi_steps_visit(const Selection *selection, LaidStepVisitor *visit, void *context,
                     GError **error);
