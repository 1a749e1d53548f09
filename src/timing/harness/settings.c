#include "timing/harness/settings.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_K = 1000,
    MAX_SECONDS = 86400
};

static const char *copy_known(const dwell_bench_options *given, dwell_bench_options *settings)
{
    if (given->size < sizeof given->size)
        return "set the options' `size` to sizeof(dwell_bench_options)";
    memcpy(settings, given, given->size < sizeof *settings ? given->size : sizeof *settings);
    for (size_t i = offsetof(dwell_bench_options, reserved); i < given->size; i++)
        if (((const char *)given)[i] != 0)
            return "an option is set that this libdwell is too old to know";
    return NULL;
}

static const char *choose_format(dwell_bench_options *settings)
{
    if (settings->format > DWELL_BENCH_SILENT)
        return "`format` must be DWELL_BENCH_TEXT, DWELL_BENCH_JSON or DWELL_BENCH_SILENT";
    if (settings->format != 0)
        return NULL;
    const char *name = getenv("DWELL_BENCH_FORMAT");
    if (!name || !*name || strcmp(name, "text") == 0)
        settings->format = DWELL_BENCH_TEXT;
    else if (strcmp(name, "json") == 0)
        settings->format = DWELL_BENCH_JSON;
    else
        return "DWELL_BENCH_FORMAT must be `text` or `json`";
    return NULL;
}

static bool is_duration(double seconds)
{
    return seconds >= 0 && seconds <= MAX_SECONDS;
}

static void fill_defaults(dwell_bench_options *settings)
{
    if (settings->k == 0)
        settings->k = 3;
    if (settings->tolerance == 0)
        settings->tolerance = 0.01;
    if (settings->seconds == 0)
        settings->seconds = 0.3;
    if (settings->max_seconds == 0)
        settings->max_seconds = PATIENCE * settings->seconds + 5;
    bool is_cut_short = settings->max_seconds < settings->seconds;
    if (settings->warmup_seconds == 0)
        settings->warmup_seconds = (is_cut_short ? settings->max_seconds : settings->seconds) / 10;
    if (!settings->output)
        settings->output = stdout;
}

const char *settings_read(const dwell_bench_options *given, dwell_bench_options *settings)
{
    *settings = (dwell_bench_options){0};
    const char *problem = given ? copy_known(given, settings) : NULL;
    if (problem)
        return problem;
    if (settings->k > MAX_K)
        return "`k` must be at most 1000";
    if (!(settings->tolerance >= 0 && settings->tolerance < 1))
        return "`tolerance` must be a fraction below 1, such as 0.01 for 1%";
    if (!is_duration(settings->seconds) || !is_duration(settings->max_seconds) ||
        !is_duration(settings->warmup_seconds))
        return "`seconds`, `max_seconds` and `warmup_seconds` must be from 0 to 86400";
    fill_defaults(settings);
    return choose_format(settings);
}
