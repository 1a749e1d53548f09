analysis_sources += files(
  'cpu_time.c',
  'kernel_time.c',
  'process_time.c',
  'views/cpus.c',
  'views/processes.c',
)
