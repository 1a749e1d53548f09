#include "analysis/hardware/pipelines.h"

#include <string.h>

#include "analysis/table.h"

#define LEAST_SHARE_OF_TIME 0.02

static const struct {
    const char *words, *name;
} parts[PIPELINE_PARTS] = {
    [PIPELINE_RETIRING] = {"retiring", "retiring"},
    [PIPELINE_FRONT_END] = {"front end", "front_end"},
    [PIPELINE_BAD_SPECULATION] = {"bad speculation", "bad_speculation"},
    [PIPELINE_BACK_END] = {"back end", "back_end"},
};

const char *pipeline_part_words(PipelinePart part)
{
    return parts[part].words;
}

const char *pipeline_part_name(PipelinePart part)
{
    return parts[part].name;
}

static bool find_counters(const Counts *counts, const char *pmu, Pipeline *pipeline)
{
    for (const PipelineEvent *event = pipeline->model->events; event->name; event++) {
        const StoreCounter *counter = counts->counters, *end = counter + counts->counter_count;
        while (counter < end &&
               (g_strcmp0(counter->pmu, pmu) != 0 || !g_str_equal(counter->name, event->name)))
            counter++;
        if (counter == end)
            return false;
        pipeline->pmu = counter->pmu;
        pipeline->counters[pipeline->event_count++] = counter;
    }
    return pipeline->event_count > 0;
}

static bool was_hardly_used(const Counts *counts, const StoreCounter *first)
{
    int64_t longest_ns = 0;
    for (size_t i = 0; i < counts->counter_count; i++)
        if (g_strcmp0(counts->counters[i].pmu, first->pmu) != 0 &&
            counter_is_of_hardware(&counts->counters[i]))
            longest_ns = MAX(longest_ns, counts->counters[i].enabled_ns);
    return first->count >= 0 &&
           (double)first->enabled_ns <= LEAST_SHARE_OF_TIME * (double)longest_ns;
}

GArray *pipelines_of(const Counts *counts)
{
    GArray *pipelines = g_array_new(false, false, sizeof(Pipeline));
    g_auto(GStrv) pairs = g_strsplit(counts->pipeline_models ?: "", ",", STORE_MOST_COUNTERS);
    for (char **pair = pairs; *pair; pair++) {
        char *name = *pair;
        const char *pmu = strsep(&name, "=");
        Pipeline pipeline = {pipeline_model_named(name)};
        if (!pipeline.model || !find_counters(counts, pmu, &pipeline))
            continue;
        pipeline.was_hardly_used = was_hardly_used(counts, pipeline.counters[0]);
        g_array_append_val(pipelines, pipeline);
    }
    return pipelines;
}

bool pipelines_use(const GArray *pipelines, const char *event)
{
    for (unsigned i = 0; i < pipelines->len; i++) {
        const Pipeline *pipeline = &g_array_index(pipelines, Pipeline, i);
        for (unsigned own = 0; own < pipeline->event_count; own++)
            if (g_str_equal(pipeline->counters[own]->name, event))
                return true;
    }
    return false;
}

bool pipeline_whole_run(const Pipeline *pipeline, double shares[PIPELINE_PARTS])
{
    double counts[PIPELINE_MOST_EVENTS];
    for (unsigned i = 0; i < pipeline->event_count; i++) {
        if (pipeline->counters[i]->count < 0)
            return false;
        counts[i] = (double)pipeline->counters[i]->count;
    }
    return !pipeline->was_hardly_used && pipeline_shares(pipeline->model, counts, shares);
}

void pipelines_warn(const Counts *counts, const GArray *pipelines, GPtrArray *warnings)
{
    if (pipelines->len == 0 && counts->pipeline_models && *counts->pipeline_models)
        messages_add(warnings,
                     "There are no pipeline shares: the events of \"%s\" were not all counted, or "
                     "this Dwell has no such formula.",
                     counts->pipeline_models);
    for (unsigned i = 0; i < pipelines->len; i++) {
        const Pipeline *pipeline = &g_array_index(pipelines, Pipeline, i);
        double shares[PIPELINE_PARTS];
        if (!pipeline->was_hardly_used && !pipeline_whole_run(pipeline, shares))
            messages_add(warnings,
                         "There are no pipeline shares for %s: its counts are missing, or "
                         "contradict each other. A virtual machine may offer only some events.",
                         pipeline->model->title);
    }
}
