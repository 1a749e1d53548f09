#include "output/exports/mpi_steps.h"

typedef struct {
    const Selection *selection;
    LaidStepVisitor *visit;
    void *context;
    LaidStep *latest; /* by thread */
} Layout;

static void lay_out(Layout *layout, const StoreMpiStep *step, bool is_unfinished)
{
    const Selection *selection = layout->selection;
    const StoreMpiSite *site = &selection->result->mpi_sites[step->site_id];
    if (!selection_admits(selection, step->thread_id, site->stack_id) ||
        selection->result->threads[step->thread_id].process_id != site->process_id ||
        step->start_ns >= selection->to_ns || step->end_ns <= selection->from_ns)
        return;
    LaidStep *laid = &layout->latest[step->thread_id];
    laid->is_first =
        step->calls > 0 || step->site_id != laid->step.site_id || step->end_ns != laid->step.end_ns;
    if (laid->is_first) {
        laid->start_ns = MAX(MAX(step->start_ns, selection->from_ns), laid->end_ns);
        laid->end_ns = CLAMP(step->end_ns, laid->start_ns, selection->to_ns);
    }
    laid->step = *step;
    laid->is_unfinished = is_unfinished;
    layout->visit(laid, layout->context);
}

static void take_step(const StoreMpiStep *step, void *layout)
{
    lay_out(layout, step, false);
}

bool mpi_steps_visit(const Selection *selection, LaidStepVisitor *visit, void *context,
                     GError **error)
{
    const Result *result = selection->result;
    if (result->rank_count <= 1)
        return true;
    g_autofree LaidStep *latest = g_new0(LaidStep, result->thread_count);
    Layout layout = {selection, visit, context, latest};
    if (!result_visit_mpi_steps(result, selection->from_ns, selection->to_ns, take_step, &layout,
                                error))
        return false;
    for (uint32_t i = 1; i < result->mpi_open_call_count; i++) {
        const StoreMpiOpenCall *call = &result->mpi_open_calls[i];
        StoreMpiStep step = {
            .start_ns = call->since_ns,
            .end_ns = MAX(result_rank_at(result, call->site_id)->end_ns, call->since_ns),
            .thread_id = call->thread_id,
            .site_id = call->site_id,
            .calls = 1,
        };
        lay_out(&layout, &step, true);
    }
    return true;
}
