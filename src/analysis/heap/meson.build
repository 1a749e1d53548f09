analysis_sources += files(
  'caveats.c',
  'groups.c',
  'levels.c',
  'sites.c',
  'views/processes.c',
  'views/sites.c',
  'views/sizes.c',
  'views/timeline.c',
)
