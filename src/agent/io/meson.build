io_hook_sources = files(
  'call.c',
  'descriptors.c',
  'lifetime.c',
  'names.c',
  'polls.c',
  'report.c',
  'stopwatch.c',
  'streams.c',
  'transfers.c',
)
