analysis_sources += files(
  'caveats.c',
  'presence.c',
  'spans.c',
  'sums.c',
  'tree.c',
  'view_instants.c',
  'view_regions.c',
)
