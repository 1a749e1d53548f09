analysis_sources += files(
  'caveats.c',
  'counts.c',
  'event.c',
  'findings.c',
  'pipelines.c',
  'ratios.c',
  'spots.c',
  'views/hardware.c',
  'views/pipeline.c',
  'views/writes.c',
  'writes.c',
)
