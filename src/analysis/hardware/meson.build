analysis_sources += files(
  'caveats.c',
  'counts.c',
  'event.c',
  'findings.c',
  'pipelines.c',
  'ratios.c',
  'spots.c',
  'view_hardware.c',
  'view_pipeline.c',
  'view_writes.c',
  'writes.c',
)
