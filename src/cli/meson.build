cli_sources = files(
  'cli.c',
  'diff.c',
  'doctor.c',
  'export.c',
  'main.c',
  'report.c',
  'request.c',
  'run.c',
  'stat.c',
  'subject.c',
  'top.c',
  'view.c',
)
