analysis_sources += files(
  'caveats.c',
  'presence.c',
  'spans.c',
  'sums.c',
  'tree.c',
  'views/instants.c',
  'views/regions.c',
)
