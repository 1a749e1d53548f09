#include "analysis/mpi/library.h"

#include <string.h>

#include "analysis/callers.h"

static uint32_t outer_function(const Result *result, uint32_t stack_id)
{
    return result_callee(result, result->stacks[stack_id].location_id);
}

uint32_t *mpi_entries(const Result *result)
{
    g_autofree bool *is_mpi = g_new0(bool, result->module_count);
    for (uint32_t id = 1; id < result->module_count; id++)
        is_mpi[id] = module_is_mpi(&result->modules[id]);
    uint32_t *entries = g_new0(uint32_t, result->stack_count);
    for (uint32_t id = 1; id < result->stack_count; id++)
        entries[id] = entries[result->stacks[id].parent_id]
                          ?: id * is_mpi[result->functions[outer_function(result, id)].module_id];
    return entries;
}

/* Fortran's bindings spell MPI_Comm_rank as MPI_COMM_RANK, pmpi_comm_rank__ or mpi_comm_rank_f08_.
 */
char *mpi_entry_name(const Result *result, uint32_t entry_id)
{
    const char *name = result->functions[outer_function(result, entry_id)].name;
    g_autofree char *lower = g_ascii_strdown(name + (g_ascii_tolower(*name) == 'p'), -1);
    if (!g_str_has_prefix(lower, "mpi_"))
        return g_strdup(name);
    char *rest = lower + strlen("mpi_"), *end = strstr(rest, "_f08") ?: rest + strlen(rest);
    while (end > rest && end[-1] == '_')
        end--;
    *rest = g_ascii_toupper(*rest);
    return g_strdup_printf("MPI_%.*s", (int)(end - rest), rest);
}

static bool is_not_sampled(const Result *result, uint32_t stack_id)
{
    return !result->stacks[stack_id].parent_id &&
           g_str_equal(result_module_of(result, outer_function(result, stack_id))->name,
                       STORE_NOT_SAMPLED);
}

Selection *mpi_time_remove(const Selection *selection)
{
    const Result *result = selection->result;
    if (result->rank_count <= 1)
        return NULL;
    g_autofree uint32_t *entries = mpi_entries(result);
    g_autofree bool *is_inside = g_new0(bool, result->stack_count);
    for (uint32_t id = 1; id < result->stack_count; id++)
        is_inside[id] = entries[id] != 0 || is_not_sampled(result, id);
    return selection_without(selection, is_inside);
}
