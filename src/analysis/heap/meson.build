analysis_sources += files(
  'caveats.c',
  'groups.c',
  'levels.c',
  'sites.c',
  'view_processes.c',
  'view_sites.c',
  'view_sizes.c',
  'view_timeline.c',
)
