#include "output/export.h"

static bool write_pprof(G_GNUC_UNUSED const Selection *selection, G_GNUC_UNUSED FILE *out,
                        GError **error)
{
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_NOSYS, "not written yet.");
    return false;
}

const ExportFormat export_pprof = {
    .name = "pprof", .purpose = "not written yet", .write = write_pprof};
