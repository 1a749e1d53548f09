record_sources += files(
  'census.c',
  'hold.c',
  'live_stack.c',
  'ptrace_source.c',
  'stop_' + cpu + '.c',
  'task_files.c',
  'traits.c',
  'verdicts.c',
)
if cpu == 'x86_64'
  record_sources += files('encore.c', 'transfer.c')
endif
