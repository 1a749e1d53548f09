#include "pmu/catalogue.h"

#include <linux/perf_event.h>

#include "pmu/generic.h"
#include "pmu/vendor_names.h"

enum {
    MOST_NEAR_NAMES = 4,
    LETTERS_PER_SLIP = 4,
};

static void entry_clear(void *data)
{
    CatalogueEntry *entry = data;
    g_free(entry->name);
    g_free(entry->description);
}

/* Takes `name` and `description`. */
static void add(GArray *entries, char *name, const char *source, char *description)
{
    g_array_append_vals(entries, &(CatalogueEntry){name, source, description}, 1);
}

static void add_vendor_name(void *entries, const char *name, const char *description)
{
    add(entries, g_strdup(name), "libpfm4", g_strdup(description));
}

GArray *catalogue_list(const Pmus *pmus)
{
    static const char *const sources[] = {[PERF_TYPE_HARDWARE] = "hardware",
                                          [PERF_TYPE_SOFTWARE] = "software",
                                          [PERF_TYPE_HW_CACHE] = "cache"};
    GArray *entries = g_array_new(false, false, sizeof(CatalogueEntry));
    g_array_set_clear_func(entries, entry_clear);
    add(entries, g_strdup(PIPELINE_EVENTS_NAME), "hardware",
        g_strdup("the events of top-down level 1"));
    for (const GenericEvent *event = generic_events(); event->name; event++)
        add(entries, g_strdup(event->name), sources[event->type],
            event->alias && event->type != PERF_TYPE_HW_CACHE
                ? g_strconcat("also ", event->alias, NULL)
                : NULL);
    for (guint i = 0; i < pmus->all->len; i++) {
        const Pmu *pmu = pmus->all->pdata[i];
        g_autoptr(GPtrArray) names = pmu_event_names(pmu);
        for (guint j = 0; j < names->len; j++)
            add(entries, g_strdup_printf("%s/%s/", pmu->name, (char *)names->pdata[j]), pmu->name,
                NULL);
    }
    vendor_names_visit(add_vendor_name, entries);
    return entries;
}

/* How many letters must be added, dropped or changed in `typed` to make it a part of `name`. */
static size_t slips_to_part(const char *typed, const char *name)
{
    size_t length = strlen(typed), fewest = length;
    g_autofree size_t *slips = g_new(size_t, length + 1);
    for (size_t i = 0; i <= length; i++)
        slips[i] = i;
    for (; *name; name++) {
        size_t diagonal = 0;
        for (size_t i = 1; i <= length; i++) {
            size_t changed = diagonal + (g_ascii_tolower(typed[i - 1]) != g_ascii_tolower(*name));
            diagonal = slips[i];
            slips[i] = MIN(changed, MIN(slips[i], slips[i - 1]) + 1);
        }
        fewest = MIN(fewest, slips[length]);
    }
    return fewest;
}

char *catalogue_near_names(const Pmus *pmus, const char *typed)
{
    g_autoptr(GArray) entries = catalogue_list(pmus);
    const char *near[MOST_NEAR_NAMES];
    size_t count = 0, fewest = (strlen(typed) + 2) / LETTERS_PER_SLIP;
    for (guint i = 0; i < entries->len; i++) {
        const char *name = g_array_index(entries, CatalogueEntry, i).name;
        size_t slips = slips_to_part(typed, name);
        if (slips < fewest) {
            fewest = slips;
            count = 0;
        }
        if (slips == fewest && count < MOST_NEAR_NAMES)
            near[count++] = name;
    }
    if (count == 0)
        return NULL;
    GString *list = g_string_new(near[0]);
    for (size_t i = 1; i < count; i++)
        g_string_append_printf(list, "%s%s", i + 1 < count ? ", " : " or ", near[i]);
    return g_string_free(list, false);
}
