record_sources += files(
  'loaded.c',
  'locator.c',
  'placements.c',
  'scout.c',
  'watch_source.c',
  'watchpoint.c',
  'write_ledger.c',
  'writer.c',
)
