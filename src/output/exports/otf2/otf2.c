/* A location for each thread that made MPI calls, and at least one for each rank. */
#include <errno.h>

#include "analysis/mpi/caveats.h"
#include "analysis/table.h"
#include "output/export.h"
#include "output/exports/labels.h"
#include "output/exports/otf2/events.h"
#include "output/exports/otf2/spool.h"
#include "output/target.h"

typedef struct {
    const Selection *selection;
    const Places *places;
    const Bundle *bundle;
    Pairing *pairing;
    Spool *spool;
    int64_t start_ns, end_ns;
} Export;

static void take_step(const LaidStep *laid, void *context)
{
    Export *export = context;
    spool_add(export->spool, &(SpooledStep){*laid, pairing_add(export->pairing, laid)});
    export->start_ns = MIN(export->start_ns, laid->start_ns);
    export->end_ns = MAX(export->end_ns, laid->end_ns);
}

/* Thread ids: one for each rank, in their order, and then the rest. */
static GArray *list_locations(const Export *export)
{
    const Result *result = export->selection->result;
    GArray *threads = g_array_new(false, true, sizeof(uint32_t));
    g_array_set_size(threads, export->places->ranks->len);
    for (uint32_t id = 1; id < result->thread_count; id++) {
        uint32_t number = export->places->by_process[result->threads[id].process_id];
        if (number == 0)
            continue;
        uint32_t *first = &g_array_index(threads, uint32_t, number - 1);
        bool has_steps = spool_has(export->spool, id);
        if (*first == 0 || (has_steps && !spool_has(export->spool, *first)))
            *first = id;
        else if (has_steps)
            g_array_append_val(threads, id);
    }
    return threads;
}

/* Returns an errno if the spool has failed. */
static int write_location(const Export *export, Archive *archive, const EventSource *source,
                          OTF2_LocationRef location, uint32_t thread_id)
{
    g_autoptr(GArray) steps = NULL;
    if (spool_has(export->spool, thread_id) && !(steps = spool_take(export->spool, thread_id)))
        return errno;
    OTF2_EvtWriter *out = OTF2_Archive_GetEvtWriter(archive->handle, location);
    if (!out)
        return 0;
    if (steps)
        events_write(source, steps, out);
    uint64_t events = 0;
    OTF2_EvtWriter_GetNumberOfEvents(out, &events);
    OTF2_Archive_CloseEvtWriter(archive->handle, out);
    /* Readers expect a file of local definitions, though it is empty. */
    OTF2_Archive_CloseDefWriter(archive->handle,
                                OTF2_Archive_GetDefWriter(archive->handle, location));
    definitions_add_location(source->definitions, location, thread_id, events);
    return 0;
}

static bool write_archive(const Export *export, const char *description, GError **error)
{
    const Result *result = export->selection->result;
    Archive *archive = archive_open(export->bundle, export->places->ranks->len);
    archive_describe(archive, description);
    g_autoptr(Definitions) definitions =
        definitions_new(archive, result, export->places, export->start_ns, export->end_ns);
    EventSource source = {result, export->places, export->pairing, definitions};
    g_autoptr(GArray) threads = list_locations(export);
    int failure = 0;
    for (unsigned i = 0; i < threads->len && !failure && archive->failure == OTF2_SUCCESS; i++)
        failure = write_location(export, archive, &source, i, g_array_index(threads, uint32_t, i));
    definitions_finish(definitions);
    return archive_close(archive, export->bundle, error) &&
           (!failure || bundle_fail(export->bundle, g_strerror(failure), error));
}

/* Prints those that only this format has. Returns the command and all of them, in one line. */
static char *warn(const Export *export, GError **error)
{
    g_autoptr(GPtrArray) words = labels_of_caveats(export->selection, error);
    if (!words)
        return NULL;
    g_autoptr(GPtrArray) own = g_ptr_array_new_with_free_func(g_free);
    mpi_warn_of_trace(export->selection, own);
    int64_t lone = pairing_count_lone(export->pairing);
    if (lone > 0)
        messages_add(own,
                     "%s sends, receives or collectives are only calls in this archive, as their "
                     "other side is filtered out, was not traced, or does not fit them.",
                     units_count(lone).text);
    output_warn_aside(own);
    g_ptr_array_insert(words, 0, label_of_command(export->selection->result));
    g_ptr_array_extend_and_steal(words, g_steal_pointer(&own));
    g_ptr_array_add(words, NULL);
    return g_strjoinv(" | ", (char **)words->pdata);
}

static bool refuse(GError **error, const char *why)
{
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "the otf2 format holds MPI calls. %s",
                why);
    return false;
}

static bool write_otf2(const Selection *selection, const char *path, GError **error)
{
    const Result *result = selection->result;
    g_autoptr(GPtrArray) reasons = g_ptr_array_new_with_free_func(g_free);
    if (!mpi_require(result, reasons))
        return refuse(error, reasons->pdata[0]);
    if (selection->presence)
        return refuse(error, "They are not recorded by region: use --from and --to instead.");
    g_autoptr(Bundle) bundle = bundle_new(path, error);
    if (!bundle)
        return false;
    g_autoptr(Places) places = places_new(selection);
    g_autoptr(Pairing) pairing = pairing_new(result, places);
    g_autoptr(Spool) spool = spool_new(bundle->draft->path, result->thread_count);
    Export export = {selection, places, bundle, pairing, spool, INT64_MAX, 0};
    if (!mpi_steps_visit(selection, take_step, &export, error))
        return false;
    g_autofree char *description = warn(&export, error);
    if (description && export.start_ns > export.end_ns)
        return refuse(error, selection_is_filtered(selection)
                                 ? "The filters keep none that was traced."
                                 : "None was traced: record with a larger --trace-budget.");
    return description && write_archive(&export, description, error) &&
           bundle_publish(bundle, error);
}

const ExportFormat export_otf2 = {
    .name = "otf2",
    .purpose = "MPI calls, messages and collectives, for Vampir and its kin",
    .needs_times = true,
    .write_files = write_otf2,
};
