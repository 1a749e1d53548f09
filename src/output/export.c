#include "output/export.h"

#include <unistd.h>

#include "analysis/view.h"
#include "output/target.h"
#include "store/frame_choice.h"

#define EACH_FORMAT(DO)                                                                            \
    DO(html)                                                                                       \
    DO(svg)                                                                                        \
    DO(folded)                                                                                     \
    DO(pprof)                                                                                      \
    DO(callgrind)                                                                                  \
    DO(dot)                                                                                        \
    DO(speedscope)                                                                                 \
    DO(trace)                                                                                      \
    DO(otf2)

#define DECLARE(name) extern const ExportFormat export_##name;
#define LIST(name) &export_##name,

EACH_FORMAT(DECLARE)
const ExportFormat *const export_formats[] = {EACH_FORMAT(LIST) NULL};

const ExportFormat *export_format_find(const char *name)
{
    const ExportFormat *const *format = export_formats;
    while (*format && !g_str_equal((*format)->name, name))
        format++;
    return *format;
}

bool output_export(const char *path, const Filter *filter, const ExportFormat *format,
                   const char *target_path, GError **error)
{
    FrameChoice frames = filter->frames;
    frames.keeps_interpreter |= !format->is_for_people;
    g_autoptr(Result) result = result_open_for_people(path, frames, error);
    g_autoptr(Selection) selection = result ? selection_new(result, filter, error) : NULL;
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    if (!selection || !view_warn_of_measure(selection, warnings, error))
        return false;
    if (format->needs_times && !result_require_timeline(result, "this format shows", error))
        return false;
    if (format->write_files) {
        output_warn_aside(warnings);
        return format->write_files(selection, target_path, error);
    }
    g_autoptr(Target) target = target_open(target_path, (const char *[]){path, NULL}, error);
    if (!target)
        return false;
    if (format->unfit_for_terminal && isatty(fileno(target->out))) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                    "the %s format is not for a terminal.\nName a file with -o.", format->name);
        return false;
    }
    output_warn_aside(warnings);
    return format->write(selection, target->out, error) && target_finish(target, error);
}
