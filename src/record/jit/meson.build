record_sources += files(
  'assemblies.c',
  'dump_clock.c',
  'files.c',
  'growing_file.c',
  'home.c',
  'jit.c',
  'names.c',
  'sites.c',
)
