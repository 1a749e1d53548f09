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
subdir('waits')

analysis_needs = [store, pmu, libm]
analysis = declare_dependency(
  dependencies: analysis_needs,
  link_with: static_library(
    'analysis',
    analysis_sources,
    diff_sources,
    'call_tree.c',
    'callers.c',
    'filter.c',
    'findings.c',
    'groups.c',
    'imported.c',
    'languages.c',
    'measure.c',
    'names.c',
    'overview.c',
    'own_cost.c',
    'phrases.c',
    'quality.c',
    'selection.c',
    'source.c',
    'table.c',
    'tally.c',
    'timeless.c',
    'tree_rows.c',
    'units.c',
    'view.c',
    'warnings.c',
    'findings/cpus.c',
    'findings/heap.c',
    'findings/io.c',
    'findings/locks.c',
    'views/bottom_up.c',
    'views/findings.c',
    'views/functions.c',
    'views/lines.c',
    'views/modules.c',
    'views/neighbours.c',
    'views/summary.c',
    'views/top_down.c',
    dependencies: analysis_needs,
  ),
)
