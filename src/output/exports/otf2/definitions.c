#include "output/exports/otf2/definitions.h"

#include "analysis/mpi/traffic.h"

#define NS_PER_SECOND 1000000000

struct Definitions {
    Archive *archive;
    const Result *result;
    const Places *places;
    SiteDefinition *sites;
    GHashTable *regions; /* by name and paradigm */
    GHashTable *lines;   /* by file and line */
    GHashTable *windows; /* by communicator */
    GArray *windowed;    /* the index of each window's communicator */
};

/* Numbers the keys of a table from 0. True if this one is new. */
static bool number(GHashTable *table, uint32_t high, uint32_t low, uint32_t *id)
{
    uint64_t key = (uint64_t)high << 32 | low;
    void *known = NULL;
    bool is_new = !g_hash_table_lookup_extended(table, &key, NULL, &known);
    *id = is_new ? g_hash_table_size(table) : GPOINTER_TO_UINT(known);
    if (is_new)
        g_hash_table_insert(table, g_memdup2(&key, sizeof key), GUINT_TO_POINTER(*id));
    return is_new;
}

static GHashTable *numbering_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

static void write_attributes(Archive *archive)
{
    static const struct {
        const char *name, *description;
        OTF2_Type type;
    } attributes[] = {
        [ATTRIBUTE_CALLER] = {"caller", "The function that made the call", OTF2_TYPE_STRING},
        [ATTRIBUTE_LINE] = {"SOURCE_CODE_LOCATION", "Where it did", OTF2_TYPE_SOURCE_CODE_LOCATION},
        [ATTRIBUTE_POLLS] = {"polls", "So many calls in a row found nothing", OTF2_TYPE_UINT64},
        [ATTRIBUTE_UNFINISHED] = {"unfinished", "The call never returned", OTF2_TYPE_UINT8},
    };
    for (unsigned i = 0; i < G_N_ELEMENTS(attributes); i++)
        OTF2_GlobalDefWriter_WriteAttribute(
            archive->definitions, i, archive_string(archive, attributes[i].name),
            archive_string(archive, attributes[i].description), attributes[i].type);
}

/* Results of one host are one node. */
static void write_nodes_and_ranks(Archive *archive, const Result *result, const Places *places)
{
    OTF2_GlobalDefWriter *writer = archive->definitions;
    OTF2_GlobalDefWriter_WriteSystemTreeNode(writer, 0, archive_string(archive, "job"),
                                             archive_string(archive, "machine"),
                                             OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(writer, 0, OTF2_SYSTEM_TREE_DOMAIN_MACHINE);
    g_autoptr(GHashTable) hosts = numbering_new();
    for (unsigned i = 0; i < places->ranks->len; i++) {
        const StoreRank *rank = places->ranks->pdata[i];
        OTF2_StringRef host = archive_string(archive, result->nodes[rank->node_id].name);
        uint32_t node = 0;
        if (number(hosts, 0, host, &node)) {
            OTF2_GlobalDefWriter_WriteSystemTreeNode(writer, node + 1, host,
                                                     archive_string(archive, "node"), 0);
            OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(writer, node + 1,
                                                           OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY);
        }
        OTF2_GlobalDefWriter_WriteLocationGroup(
            writer, i, archive_format(archive, "MPI Rank %d", rank->rank),
            OTF2_LOCATION_GROUP_TYPE_PROCESS, node + 1, OTF2_UNDEFINED_LOCATION_GROUP);
    }
}

Definitions *definitions_new(Archive *archive, const Result *result, const Places *places,
                             int64_t start_ns, int64_t end_ns)
{
    const StoreNode *node = &result->nodes[1];
    OTF2_GlobalDefWriter_WriteClockProperties(archive->definitions, NS_PER_SECOND, start_ns,
                                              end_ns - start_ns,
                                              node->realtime_ns - node->start_ns + start_ns);
    OTF2_GlobalDefWriter_WriteParadigm(archive->definitions, OTF2_PARADIGM_MPI,
                                       archive_string(archive, "MPI"), OTF2_PARADIGM_CLASS_PROCESS);
    write_attributes(archive);
    write_nodes_and_ranks(archive, result, places);
    Definitions definitions = {
        .archive = archive,
        .result = result,
        .places = places,
        .sites = g_new0(SiteDefinition, result->mpi_site_count),
        .regions = numbering_new(),
        .lines = numbering_new(),
        .windows = numbering_new(),
        .windowed = g_array_new(false, false, sizeof(uint32_t)),
    };
    return g_memdup2(&definitions, sizeof definitions);
}

void definitions_free(Definitions *definitions)
{
    g_free(definitions->sites);
    g_hash_table_unref(definitions->regions);
    g_hash_table_unref(definitions->lines);
    g_hash_table_unref(definitions->windows);
    g_array_unref(definitions->windowed);
    g_free(definitions);
}

static OTF2_RegionRef define_region(Definitions *definitions, const char *raw_name,
                                    OTF2_RegionRole role, OTF2_Paradigm paradigm)
{
    Archive *archive = definitions->archive;
    OTF2_StringRef name = archive_string(archive, raw_name), none = archive_string(archive, "");
    OTF2_RegionRef region = 0;
    if (number(definitions->regions, paradigm, name, &region))
        OTF2_GlobalDefWriter_WriteRegion(archive->definitions, region, name, name, none, role,
                                         paradigm, OTF2_REGION_FLAG_NONE, none, 0, 0);
    return region;
}

OTF2_RegionRef definitions_program(Definitions *definitions, uint32_t process_id)
{
    return define_region(definitions, definitions->result->processes[process_id].name,
                         OTF2_REGION_ROLE_ARTIFICIAL, OTF2_PARADIGM_USER);
}

static OTF2_SourceCodeLocationRef define_line(Definitions *definitions, ResultFrame frame)
{
    Archive *archive = definitions->archive;
    OTF2_SourceCodeLocationRef line = OTF2_UNDEFINED_SOURCE_CODE_LOCATION;
    if (frame.file_id && number(definitions->lines, frame.file_id, frame.line, &line))
        OTF2_GlobalDefWriter_WriteSourceCodeLocation(
            archive->definitions, line,
            archive_string(archive, definitions->result->files[frame.file_id].path), frame.line);
    return line;
}

/* For blocking and non-blocking calls, and their twins for large counts. */
static OTF2_CollectiveOp operation_of(const char *call)
{
    static const char *const names[] = {
        [OTF2_COLLECTIVE_OP_BARRIER] = "barrier",
        [OTF2_COLLECTIVE_OP_BCAST] = "bcast",
        [OTF2_COLLECTIVE_OP_GATHER] = "gather",
        [OTF2_COLLECTIVE_OP_GATHERV] = "gatherv",
        [OTF2_COLLECTIVE_OP_SCATTER] = "scatter",
        [OTF2_COLLECTIVE_OP_SCATTERV] = "scatterv",
        [OTF2_COLLECTIVE_OP_ALLGATHER] = "allgather",
        [OTF2_COLLECTIVE_OP_ALLGATHERV] = "allgatherv",
        [OTF2_COLLECTIVE_OP_ALLTOALL] = "alltoall",
        [OTF2_COLLECTIVE_OP_ALLTOALLV] = "alltoallv",
        [OTF2_COLLECTIVE_OP_ALLTOALLW] = "alltoallw",
        [OTF2_COLLECTIVE_OP_ALLREDUCE] = "allreduce",
        [OTF2_COLLECTIVE_OP_REDUCE] = "reduce",
        [OTF2_COLLECTIVE_OP_REDUCE_SCATTER] = "reduce_scatter",
        [OTF2_COLLECTIVE_OP_SCAN] = "scan",
        [OTF2_COLLECTIVE_OP_EXSCAN] = "exscan",
        [OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK] = "reduce_scatter_block",
    };
    g_autofree char *lower = g_ascii_strdown(call, -1);
    if (!g_str_has_prefix(lower, "mpi_"))
        return NO_OPERATION;
    if (g_str_has_suffix(lower, "_c"))
        *strrchr(lower, '_') = '\0';
    const char *name = lower + strlen(g_str_has_prefix(lower, "mpi_i") ? "mpi_i" : "mpi");
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_str_equal(name + (*name == '_'), names[i]))
            return i;
    return NO_OPERATION;
}

const SiteDefinition *definitions_site(Definitions *definitions, uint32_t site_id)
{
    static const OTF2_RegionRole roles[STORE_MPI_KINDS] = {
        [STORE_MPI_OTHER] = OTF2_REGION_ROLE_FUNCTION,
        [STORE_MPI_SETUP] = OTF2_REGION_ROLE_FUNCTION,
        [STORE_MPI_POINT_TO_POINT] = OTF2_REGION_ROLE_POINT2POINT,
        [STORE_MPI_COMPLETION] = OTF2_REGION_ROLE_FUNCTION,
        [STORE_MPI_BARRIER] = OTF2_REGION_ROLE_BARRIER,
        [STORE_MPI_ONE_TO_ALL] = OTF2_REGION_ROLE_COLL_ONE2ALL,
        [STORE_MPI_ALL_TO_ONE] = OTF2_REGION_ROLE_COLL_ALL2ONE,
        [STORE_MPI_ALL_TO_ALL] = OTF2_REGION_ROLE_COLL_ALL2ALL,
        [STORE_MPI_LOOSE_COLLECTIVE] = OTF2_REGION_ROLE_COLL_OTHER,
        [STORE_MPI_ONE_SIDED] = OTF2_REGION_ROLE_RMA,
        [STORE_MPI_FILE] = OTF2_REGION_ROLE_FILE_IO,
    };
    SiteDefinition *defined = &definitions->sites[site_id];
    if (defined->is_defined)
        return defined;
    const Result *result = definitions->result;
    const StoreMpiSite *site = &result->mpi_sites[site_id];
    ResultFrame frame = result->frames[site_frame(result, site_id)];
    defined->is_defined = true;
    defined->region = define_region(definitions, site->call, roles[site->kind], OTF2_PARADIGM_MPI);
    defined->caller =
        archive_string(definitions->archive, result->functions[frame.function_id].name);
    defined->line = define_line(definitions, frame);
    defined->operation = operation_of(site->call);
    return defined;
}

OTF2_RmaWinRef definitions_window(Definitions *definitions, const Communicator *communicator)
{
    OTF2_RmaWinRef window = 0;
    if (number(definitions->windows, 0, communicator->index, &window))
        g_array_append_vals(definitions->windowed, &communicator->index, 1);
    return window;
}

void definitions_add_location(Definitions *definitions, OTF2_LocationRef location,
                              uint32_t thread_id, uint64_t events)
{
    const StoreThread *thread = &definitions->result->threads[thread_id];
    OTF2_GlobalDefWriter_WriteLocation(
        definitions->archive->definitions, location,
        archive_format(definitions->archive, "%s (tid %d)", thread->name, thread->tid),
        OTF2_LOCATION_TYPE_CPU_THREAD, events,
        definitions->places->by_process[thread->process_id] - 1);
}

static void write_communicator(Archive *archive, const Communicator *communicator)
{
    uint32_t index = communicator->index;
    OTF2_GlobalDefWriter_WriteGroup(archive->definitions, index + 1, archive_string(archive, ""),
                                    OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI,
                                    OTF2_GROUP_FLAG_NONE, communicator->members->len,
                                    (const uint64_t *)communicator->members->data);
    OTF2_StringRef name =
        communicator->is_like_world
            ? archive_format(archive, "Comm %u (MPI_COMM_WORLD or its like)", index)
            : archive_format(archive, "Comm %u (size %d)", index, communicator->size);
    OTF2_GlobalDefWriter_WriteComm(archive->definitions, index, name, index + 1,
                                   OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
}

void definitions_finish(Definitions *definitions)
{
    Archive *archive = definitions->archive;
    const Places *places = definitions->places;
    g_autofree uint64_t *locations = g_new(uint64_t, places->ranks->len);
    for (unsigned i = 0; i < places->ranks->len; i++)
        locations[i] = i;
    OTF2_GlobalDefWriter_WriteGroup(archive->definitions, 0, archive_string(archive, ""),
                                    OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI,
                                    OTF2_GROUP_FLAG_NONE, places->ranks->len, locations);
    for (unsigned i = 0; i < places->communicators->len; i++)
        write_communicator(archive, places->communicators->pdata[i]);
    for (unsigned i = 0; i < definitions->windowed->len; i++)
        OTF2_GlobalDefWriter_WriteRmaWin(
            archive->definitions, i, archive_format(archive, "Window %u", i),
            g_array_index(definitions->windowed, uint32_t, i), OTF2_RMA_WIN_FLAG_NONE);
}
