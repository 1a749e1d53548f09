#include "ui/monitor/metrics.h"

#include <math.h>

#include "ui/monitor/picture.h"

/* A larger job has no series for single ranks, so that a scrape stays small. */
#define MOST_RANKS 4096

static void declare(GString *out, const char *name, const char *help)
{
    g_string_append_printf(out, "# HELP dwell_%s %s.\n# TYPE dwell_%s %s\n", name, help, name,
                           g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

/* What is unknown has no sample. */
static void put_sample(GString *out, const char *name, const char *labels, double value)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    if (!isnan(value))
        g_string_append_printf(out, "dwell_%s%s %s\n", name, labels,
                               g_ascii_formatd(number, sizeof number, "%.16g", value));
}

static void put_single(GString *out, const char *name, const char *help, double value)
{
    declare(out, name, help);
    put_sample(out, name, "", value);
}

/* The name of a node, and a number. */
static char *labels_of(const char *text, const char *other_name, int64_t count)
{
    g_autoptr(GString) safe = g_string_new(text);
    g_string_replace(safe, "\\", "\\\\", 0);
    g_string_replace(safe, "\"", "\\\"", 0);
    g_string_replace(safe, "\n", "\\n", 0);
    return g_strdup_printf("{node=\"%s\",%s=\"%" G_GINT64_FORMAT "\"}", safe->str, other_name,
                           count);
}

typedef struct {
    const char *name, *help;
} Family;

/* Each of the things has its labels, and a value for each family. */
static void put_families(GString *out, const Family *families, size_t count,
                         const GPtrArray *labels, const GArray *values)
{
    for (size_t family = 0; family < count; family++) {
        declare(out, families[family].name, families[family].help);
        for (unsigned i = 0; i < labels->len; i++)
            put_sample(out, families[family].name, labels->pdata[i],
                       g_array_index(values, double, i *count + family));
    }
}

static void put_job(GString *out, const Picture *picture)
{
    put_single(out, "job_elapsed_seconds", "Time since the job began",
               (double)picture->elapsed_ns / 1e9);
    put_single(out, "job_ranks", "Size of MPI_COMM_WORLD", picture->size);
    put_single(out, "job_paused", "Whether a pause has been asked for", picture->wants_pause);
    put_single(out, "job_mpi_ratio", "Share of all ranks' time so far that was in MPI",
               picture->mpi_share);
    put_single(out, "job_calls_total", "MPI calls of all ranks", (double)picture->calls);
    put_single(out, "job_sent_messages_total", "Messages and puts of all ranks",
               (double)picture->sent_messages);
    put_single(out, "job_sent_bytes_total", "Bytes that all ranks have sent, in collectives too",
               (double)picture->sent_bytes);
    declare(out, "job_stalled", "Whether the job has stalled with this verdict");
    for (StallVerdict verdict = 0; verdict < STALL_VERDICTS; verdict++) {
        g_autofree char *labels = g_strdup_printf("{verdict=\"%s\"}", stall_verdict_name(verdict));
        put_sample(out, "job_stalled", labels,
                   picture->stall && picture->stall->verdict == verdict);
    }
    put_single(out, "link_refused_peers_total", "Attempts to connect without the job's keys",
               (double)picture->refused_peers);
    put_single(out, "link_malformed_messages_total", "Messages from nodes that were dropped",
               (double)picture->malformed_messages);
}

static void put_nodes(GString *out, const Picture *picture)
{
    static const Family families[] = {
        {"node_silent", "Whether its reports have stopped coming"},
        {"node_report_age_seconds", "Age of its latest report"},
        {"node_ranks", "Ranks that it has reported"},
        {"node_cpu_busy_ratio", "Share of all its CPUs in use"},
        {"node_memory_used_bytes", "Memory in use"},
        {"node_memory_bytes", "Memory that it has"},
        {"node_network_received_bytes_per_second", "What its interfaces receive"},
        {"node_network_sent_bytes_per_second", "What its interfaces send"},
    };
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(double));
    for (unsigned i = 0; i < picture->nodes->len; i++) {
        const PictureNode *node = &g_array_index(picture->nodes, PictureNode, i);
        g_ptr_array_add(labels, labels_of(node->name, "recorder", node->number));
        double stale = node->is_silent || isnan(node->busy) ? NAN : 0;
        double own[G_N_ELEMENTS(families)] = {node->is_silent,
                                              (double)node->age_ns / 1e9,
                                              (double)node->rank_count,
                                              node->busy + stale,
                                              (double)node->used_bytes + stale,
                                              (double)node->memory_bytes,
                                              node->received_per_s + stale,
                                              node->sent_per_s + stale};
        g_array_append_vals(values, own, G_N_ELEMENTS(own));
    }
    put_families(out, families, G_N_ELEMENTS(families), labels, values);
}

static void put_ranks(GString *out, Board *board)
{
    static const Family families[] = {
        {"rank_running", "Whether it was between MPI_Init and MPI_Finalize when last heard"},
        {"rank_collected_seconds_total", "Time since MPI_Init, without pauses"},
        {"rank_mpi_seconds_total", "The part of that time in MPI"},
        {"rank_calls_total", "MPI calls"},
        {"rank_sent_messages_total", "Its messages and puts"},
        {"rank_sent_bytes_total", "Bytes that it has sent, in collectives too"},
        {"rank_open_call_seconds", "How long it has been in its present call"},
    };
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(double));
    board_lock(board);
    const BoardWorld *world = picture_world(board);
    for (int32_t rank = 0; world && world->size <= MOST_RANKS && rank < world->size; rank++) {
        if (!world->ranks[rank])
            continue;
        const RankGlance *glance = &world->ranks[rank]->glance;
        g_ptr_array_add(labels, labels_of(world->ranks[rank]->node->name, "rank", rank));
        double own[G_N_ELEMENTS(families)] = {
            glance->end == STORE_RANK_RUNNING,
            (double)glance->elapsed_ns / 1e9,
            (double)glance->mpi_ns / 1e9,
            (double)glance->calls,
            (double)glance->sent_messages,
            (double)glance->sent_bytes,
            glance->open_call_count ? (double)glance->open_calls->for_ns / 1e9 : 0};
        g_array_append_vals(values, own, G_N_ELEMENTS(own));
    }
    double messages = (double)board->received_messages, bytes = (double)board->received_bytes;
    board_unlock(board);
    put_single(out, "link_received_messages_total", "Messages from nodes", messages);
    put_single(out, "link_received_bytes_total", "Bytes of those messages", bytes);
    put_families(out, families, G_N_ELEMENTS(families), labels, values);
}

GBytes *metrics_write(Board *board, int64_t patience_ns)
{
    g_autoptr(Picture) picture = picture_take(board, patience_ns);
    GString *out = g_string_new(NULL);
    put_job(out, picture);
    put_nodes(out, picture);
    put_ranks(out, board);
    return g_string_free_to_bytes(out);
}
