cluster_sources += files(
  'advice.c',
  'board.c',
  'check.c',
  'folder.c',
  'follower.c',
  'history.c',
  'job.c',
  'roll.c',
)
cluster_sources += zeromq.found() ? files('addresses.c', 'hub.c', 'inbox.c') : files('no_hub.c')
