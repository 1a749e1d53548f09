#include "output/export.h"

static bool refuse(G_GNUC_UNUSED const Selection *selection, G_GNUC_UNUSED const char *path,
                   GError **error)
{
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOSYS,
                "this Dwell was built without libotf2.\nInstall it (libopen-trace-format2-dev on "
                "Debian) and build afresh, or use --format trace.");
    return false;
}

const ExportFormat export_otf2 = {
    .name = "otf2",
    .purpose = "(not in this build)",
    .write_files = refuse,
};
