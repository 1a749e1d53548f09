output_sources += files(
  'calls.c',
  'coarse.c',
  'code.c',
  'counters.c',
  'cpu_use.c',
  'heap.c',
  'html.c',
  'io.c',
  'machine_code.c',
  'mpi_timeline.c',
  'mpi_totals.c',
  'mpi_trace.c',
  'opening.c',
  'page.c',
  'regions.c',
  'reports.c',
  'shortlist.c',
  'sources.c',
  'threads.c',
  'waits.c',
  'warnings.c',
)

output_sources += viewer_source
if has_viewer
  output_needs += declare_dependency(compile_args: '-DHAVE_VIEWER')
endif
