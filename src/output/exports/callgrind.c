#include "output/export.h"

static bool write_callgrind(G_GNUC_UNUSED const Selection *selection, G_GNUC_UNUSED FILE *out,
                            GError **error)
{
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_NOSYS, "not written yet.");
    return false;
}

const ExportFormat export_callgrind = {
    .name = "callgrind", .purpose = "not written yet", .write = write_callgrind};
