record_sources += files(
  'collector.c',
  'glance.c',
  'node_meter.c',
  'open_calls.c',
  'rank.c',
  'stack_names.c',
  'steps.c',
  'tick_map.c',
  'totals.c',
)
