analysis_sources += files(
  'caveats.c',
  'graph.c',
  'timings.c',
  'variants.c',
  'views/call_graph.c',
  'views/calls.c',
  'views/flat.c',
  'views/timings.c',
  'views/uncounted.c',
)
