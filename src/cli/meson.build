cli_sources = files(
  'cli.c',
  'export.c',
  'main.c',
  'report.c',
  'subject.c',
)
