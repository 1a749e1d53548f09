record_sources += files(
  'dump_clock.c',
  'files.c',
  'growing_file.c',
  'home.c',
  'jit.c',
  'names.c',
  'sites.c',
)
