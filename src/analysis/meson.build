analysis_sources = files()
subdir('calls')
subdir('code')
subdir('diff')
subdir('hardware')
subdir('heap')
subdir('mpi')
subdir('regions')
subdir('stall')
subdir('system')

analysis_needs = [store, pmu, libm]
analysis = declare_dependency(
  dependencies: analysis_needs,
  link_with: static_library(
    'analysis',
    analysis_sources,
    diff_sources,
    'call_tree.c',
    'callers.c',
    'critical_path.c',
    'filter.c',
    'findings.c',
    'groups.c',
    'hang.c',
    'idleness.c',
    'imported.c',
    'languages.c',
  'measure.c',
    'names.c',
    'overview.c',
    'own_cost.c',
    'path_walk.c',
    'phrases.c',
    'quality.c',
    'selection.c',
    'source.c',
    'span_estimate.c',
    'table.c',
    'tally.c',
    'thread_spans.c',
    'thread_time.c',
    'timeless.c',
    'tree_rows.c',
    'units.c',
    'view.c',
    'wait_cells.c',
    'wait_groups.c',
    'waiting.c',
    'warnings.c',
    'findings/cpus.c',
    'findings/heap.c',
    'findings/io.c',
    'findings/locks.c',
    'views/bottom_up.c',
    'views/concurrency.c',
    'views/critical_path.c',
    'views/deadlocks.c',
    'views/findings.c',
    'views/functions.c',
    'views/io.c',
    'views/lines.c',
    'views/locks.c',
    'views/modules.c',
    'views/neighbours.c',
    'views/parallel_regions.c',
    'views/summary.c',
    'views/threads.c',
    'views/top_down.c',
    'views/utilization.c',
    'views/waits.c',
    dependencies: analysis_needs,
  ),
)
