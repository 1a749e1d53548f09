cli_sources = files(
  'cli.c',
  'doctor.c',
  'export.c',
  'main.c',
  'report.c',
  'run.c',
  'subject.c',
)
