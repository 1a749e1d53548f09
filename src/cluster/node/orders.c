#include "cluster/node/orders.h"

#include "wire/job.h"

/* The version, the folder and the invitation; then the options, and their four lists. */
#define FORMAT "(^ay^ay^ay(uixxxx)(bbbbbbbb)^aay^aay^aay^aay)"
#define TYPE "(ayayay(uixxxx)(bbbbbbbb)aayaayaayaay)"

static char *const *or_empty(char *const *list)
{
    static char *const empty[] = {NULL};
    return list ?: empty;
}

static void drop_if_empty(char ***list)
{
    if (!**list)
        g_clear_pointer(list, g_strfreev);
}

char *orders_write(uint64_t id, const RecordingOptions *options, const char *folder,
                   const char *invitation, GError **error)
{
    g_autofree char *dwell = g_file_read_link("/proc/self/exe", error);
    if (!dwell)
        return NULL;
    const Analyses *analyses = &options->analyses;
    g_autofree char *absolute = g_canonicalize_filename(folder, NULL);
    g_autoptr(GVariant) orders = g_variant_ref_sink(g_variant_new(
        FORMAT, DWELL_VERSION, absolute, invitation, options->sampler, options->frequency,
        options->delay_ns, options->duration_ns, analyses->heap_sample_bytes,
        analyses->trace_budget, analyses->threading, analyses->io, analyses->calls, analyses->heap,
        analyses->hardware, analyses->regions, analyses->starts_paused, analyses->leaves_runtimes,
        or_empty(options->source_maps), or_empty(analyses->counted_modules),
        or_empty(analyses->traced), or_empty(analyses->events)));
    g_autofree char *text = g_base64_encode(g_variant_get_data(orders), g_variant_get_size(orders));
    /* Open MPI takes a listed value with an equals sign for another variable. */
    return g_strdup_printf(JOB_FORMAT, id, job_seat().mark, g_strdelimit(text, "=", '.'), dwell);
}

bool orders_read(const char *text, Orders *orders, GError **error)
{
    Job job;
    g_autofree char *encoded =
        job_parse(text, &job) ? g_strndup(job.orders, strcspn(job.orders, ",")) : g_strdup("");
    size_t size = 0;
    guchar *bytes = g_base64_decode(g_strdelimit(encoded, ".", '='), &size);
    g_autoptr(GVariant) variant = g_variant_ref_sink(
        g_variant_new_from_data(G_VARIANT_TYPE(TYPE), bytes, size, false, g_free, bytes));

    RecordingOptions *options = &orders->options;
    Analyses *analyses = &options->analyses;
    g_autofree char *version = NULL;
    gboolean threading = false, io = false, calls = false, heap = false, hardware = false;
    gboolean regions = false, starts_paused = false, leaves_runtimes = false;
    g_variant_get(variant, FORMAT, &version, &orders->folder, &orders->invitation,
                  &options->sampler, &options->frequency, &options->delay_ns, &options->duration_ns,
                  &analyses->heap_sample_bytes, &analyses->trace_budget, &threading, &io, &calls,
                  &heap, &hardware, &regions, &starts_paused, &leaves_runtimes,
                  &options->source_maps, &analyses->counted_modules, &analyses->traced,
                  &analyses->events);
    analyses->threading = threading;
    analyses->io = io;
    analyses->calls = calls;
    analyses->heap = heap;
    analyses->hardware = hardware;
    analyses->regions = regions;
    analyses->starts_paused = starts_paused;
    analyses->leaves_runtimes = leaves_runtimes;
    analyses->mpi = true;
    drop_if_empty(&options->source_maps);
    drop_if_empty(&analyses->counted_modules);
    drop_if_empty(&analyses->traced);
    drop_if_empty(&analyses->events);
    if (g_str_equal(version, DWELL_VERSION) && options->frequency > 0)
        return true;
    g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                "Dwell there is " DWELL_VERSION ", and cannot read the orders of the one that "
                "started the job. Install the same on every node.");
    return false;
}

void orders_clear(Orders *orders)
{
    g_free(orders->folder);
    g_free(orders->invitation);
    g_strfreev(orders->options.source_maps);
    g_strfreev(orders->options.analyses.counted_modules);
    g_strfreev(orders->options.analyses.traced);
    g_strfreev(orders->options.analyses.events);
}
