/* libpfm4 has megabytes of tables to relocate, which would slow every start of Dwell, so it is
 * loaded only for a name that nothing else knows. */
#include "pmu/vendor_names.h"

#ifdef HAVE_LIBPFM

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>

#define LIBRARY_NAME "libpfm.so.4"

static struct {
    typeof(pfm_get_os_event_encoding) *get_os_event_encoding;
    typeof(pfm_get_pmu_info) *get_pmu_info;
    typeof(pfm_get_event_next) *get_event_next;
    typeof(pfm_get_event_info) *get_event_info;
    typeof(pfm_get_event_attr_info) *get_event_attr_info;
    typeof(pfm_strerror) *strerror;
} library;

static void *load_library(void *unused)
{
    (void)unused;
    void *handle = dlopen(LIBRARY_NAME, RTLD_LAZY);
    if (!handle)
        return "libpfm4 is not installed";
    library.get_os_event_encoding = dlsym(handle, "pfm_get_os_event_encoding");
    library.get_pmu_info = dlsym(handle, "pfm_get_pmu_info");
    library.get_event_next = dlsym(handle, "pfm_get_event_next");
    library.get_event_info = dlsym(handle, "pfm_get_event_info");
    library.get_event_attr_info = dlsym(handle, "pfm_get_event_attr_info");
    library.strerror = dlsym(handle, "pfm_strerror");
    typeof(pfm_initialize) *initialize = dlsym(handle, "pfm_initialize");
    return initialize() == PFM_SUCCESS ? NULL : "libpfm4 does not know this machine";
}

const char *vendor_names_obstacle(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, load_library, NULL);
}

/* The events, as pfm_event_info_t, of this processor or of all others. */
static GArray *list_events(bool of_this_processor)
{
    GArray *events = g_array_new(false, false, sizeof(pfm_event_info_t));
    /* The installed library may know more processors than its header did. */
    for (int id = PFM_PMU_NONE; id < 2 * PFM_PMU_MAX; id++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (library.get_pmu_info((pfm_pmu_t)id, &pmu) != PFM_SUCCESS ||
            pmu.is_present != of_this_processor || pmu.type != PFM_PMU_TYPE_CORE)
            continue;
        for (int i = pmu.first_event; i >= 0; i = library.get_event_next(i)) {
            pfm_event_info_t event = {.size = sizeof event};
            if (library.get_event_info(i, PFM_OS_NONE, &event) == PFM_SUCCESS)
                g_array_append_val(events, event);
        }
    }
    return events;
}

/* Of "skl::INST_RETIRED:ANY_P", only the middle is compared. */
static bool is_foreign(const char *name)
{
    const char *scope = strstr(name, "::");
    const char *start = scope ? scope + 2 : name;
    g_autofree char *bare = g_strndup(start, strcspn(start, ":."));
    g_autoptr(GArray) events = list_events(false);
    for (guint i = 0; i < events->len; i++) {
        if (g_ascii_strcasecmp(bare, g_array_index(events, pfm_event_info_t, i).name) == 0)
            return true;
    }
    return false;
}

VendorAnswer vendor_names_find(const char *name, VendorEvent *out)
{
    if (vendor_names_obstacle())
        return VENDOR_NAME_UNKNOWN;
    struct perf_event_attr description = {0};
    pfm_perf_encode_arg_t request = {.attr = &description, .size = sizeof request};
    int answer =
        library.get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request);
    *out = (VendorEvent){
        .code = {description.type, {description.config, description.config1, description.config2}},
        .skips_user = description.exclude_user,
        .skips_kernel = description.exclude_kernel,
        .complaint = library.strerror(answer),
    };
    if (answer == PFM_SUCCESS &&
        (description.exclude_host || (description.exclude_user && description.exclude_kernel))) {
        out->complaint = "Dwell cannot count only in a guest or a hypervisor";
        return VENDOR_NAME_MISUSED;
    }
    if (answer == PFM_ERR_NOTFOUND)
        return is_foreign(name) ? VENDOR_NAME_FOREIGN : VENDOR_NAME_UNKNOWN;
    return answer == PFM_SUCCESS ? VENDOR_NAME_FOUND : VENDOR_NAME_MISUSED;
}

void vendor_names_visit(VendorNameVisitor *visit, void *context)
{
    if (vendor_names_obstacle())
        return;
    g_autoptr(GArray) events = list_events(true);
    for (guint i = 0; i < events->len; i++) {
        const pfm_event_info_t *event = &g_array_index(events, pfm_event_info_t, i);
        bool has_masks = false;
        for (int j = 0; j < event->nattrs; j++) {
            pfm_event_attr_info_t mask = {.size = sizeof mask};
            if (library.get_event_attr_info(event->idx, j, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
                mask.type != PFM_ATTR_UMASK)
                continue;
            g_autofree char *name = g_strconcat(event->name, ".", mask.name, NULL);
            visit(context, name, mask.desc);
            has_masks = true;
        }
        if (!has_masks)
            visit(context, event->name, event->desc);
    }
}

#else

const char *vendor_names_obstacle(void)
{
    return "this Dwell was built without libpfm4";
}

VendorAnswer vendor_names_find(const char *name G_GNUC_UNUSED, VendorEvent *out G_GNUC_UNUSED)
{
    return VENDOR_NAME_UNKNOWN;
}

void vendor_names_visit(VendorNameVisitor *visit G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
}

#endif
