/* The ranks' time in MPI and the nodes' load, over time. */
#include "output/page/coarse.h"
#include "output/page/parts.h"
#include "store/mpi_reader.h"

#define MOST_SLICES 400000
#define MOST_LOADS 50000

typedef struct {
    const Page *page;
    Coarsener *coarsener;
} Summing;

static void take_slice(const StoreMpiSlice *slice, void *context)
{
    const Summing *summing = context;
    const Page *page = summing->page;
    int64_t length_ns = slice->end_ns - slice->start_ns;
    Piece piece = {
        slice->start_ns,
        slice->end_ns,
        page_rank_id(page, slice->process_id),
        .is_wanted = page_opens_with(page, slice->process_id, slice->start_ns, slice->end_ns),
        .sums = {length_ns, MIN(slice->mpi_ns, length_ns), slice->calls, slice->sent_bytes},
    };
    coarsener_add(summing->coarsener, &piece);
}

static bool read_slices(const Page *page, Coarsener *coarsener, G_GNUC_UNUSED const void *input,
                        GError **error)
{
    return result_visit_mpi_slices(page->result, 0, FILTER_NO_END, take_slice,
                                   &(Summing){page, coarsener}, error);
}

static void write_slice(PageTable *table, const Piece *piece)
{
    int64_t length_ns = piece->end_ns - piece->start_ns;
    PAGE_ROW(table, piece->owner, piece->end_ns, length_ns, length_ns - piece->sums[0],
             piece->sums[1], piece->sums[2], piece->sums[3]);
}

static void take_load(const StoreNodeLoad *load, void *context)
{
    const Summing *summing = context;
    Piece piece = {
        load->start_ns,
        load->end_ns,
        load->node_id,
        .is_wanted = page_opens_with(summing->page, 0, load->start_ns, load->end_ns),
        .sums = {load->end_ns - load->start_ns, load->busy_ns, load->received_bytes,
                 load->sent_bytes},
        .peak = load->used_bytes,
    };
    coarsener_add(summing->coarsener, &piece);
}

static bool read_loads(const Page *page, Coarsener *coarsener, G_GNUC_UNUSED const void *input,
                       GError **error)
{
    return result_visit_node_loads(page->result, 0, FILTER_NO_END, take_load,
                                   &(Summing){page, coarsener}, error);
}

static void write_load(PageTable *table, const Piece *piece)
{
    int64_t length_ns = piece->end_ns - piece->start_ns;
    PAGE_ROW(table, piece->owner, piece->end_ns, length_ns, length_ns - piece->sums[0],
             piece->sums[1], piece->sums[2], piece->sums[3], piece->peak);
}

bool page_add_mpi_timeline(Page *page, GError **error)
{
    static const CoarseTable slices = {"mpiSlices", "rank +end length gap mpi calls sent",
                                       MOST_SLICES, read_slices, write_slice};
    static const CoarseTable loads = {"nodeLoads", "node +end length gap busy received sent used",
                                      MOST_LOADS, read_loads, write_load};
    return !page_has_ranks(page) ||
           (page_coarsen(page, &slices, error) && page_coarsen(page, &loads, error));
}
