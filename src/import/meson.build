import_sources = files(
  'folded.c',
  'folded_weights.c',
  'import.c',
  'perf/binaries.c',
  'perf/facts.c',
  'perf/fields.c',
  'perf/frames.c',
  'perf/generated.c',
  'perf/header.c',
  'perf/kernel.c',
  'perf/order.c',
  'perf/perf.c',
  'perf/replay.c',
  'perf/stream.c',
  'perf/thread_roots.c',
  'perf/weights.c',
  'named_stacks.c',
  'pprof.c',
  'pprof_code.c',
  'pprof_file.c',
  'stacks.c',
)
import_needs = [record, analysis, dependency('libdeflate')]

importer = declare_dependency(
  dependencies: import_needs,
  link_with: static_library('import', import_sources, dependencies: import_needs),
)
