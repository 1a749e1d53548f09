timing_harness_sources = files(
  'bench.c',
  'eviction.c',
  'figures.c',
  'pmu.c',
  'print.c',
  'settings.c',
  'statistics.c',
  'stopwatch.c',
)
