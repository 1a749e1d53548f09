analysis_sources += files(
  'deadlock.c',
  'delay.c',
  'of_result.c',
  'rank_set.c',
  'stall.c',
  'stories.c',
  'stuck.c',
  'view.c',
  'waits.c',
)
