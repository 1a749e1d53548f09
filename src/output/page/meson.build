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

web = meson.project_source_root() / 'web'
node = find_program(
  'node',
  version: '>= 18',
  required: get_option('viewer').require(
    import('fs').is_dir(web / 'node_modules/esbuild'),
    error_message: 'its packages are missing; `scripts/packages install build` installs them',
  ),
)
if node.found()
  output_needs += declare_dependency(compile_args: '-DHAVE_VIEWER')
  output_sources += custom_target(
    'viewer',
    input: web / 'build.mjs',
    output: 'viewer.c',
    depfile: 'viewer.d',
    command: [node, '@INPUT@', '@OUTPUT@', '@DEPFILE@'],
  )
endif
