#include "output/export.h"

static bool write_trace(G_GNUC_UNUSED const Selection *selection, G_GNUC_UNUSED FILE *out,
                        GError **error)
{
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_NOSYS, "not written yet.");
    return false;
}

const ExportFormat export_trace = {
    .name = "trace", .purpose = "not written yet", .write = write_trace};
