import_sources = files(
  'import.c',
  'perf/binaries.c',
  'perf/facts.c',
  'perf/fields.c',
  'perf/frames.c',
  'perf/header.c',
  'perf/kernel.c',
  'perf/order.c',
  'perf/perf.c',
  'perf/replay.c',
  'perf/stream.c',
  'perf/thread_roots.c',
  'perf/weights.c',
)
import_needs = [record]

importer = declare_dependency(
  dependencies: import_needs,
  link_with: static_library('import', import_sources, dependencies: import_needs),
)
