cluster_sources += files(
  'daemon.c',
  'door.c',
  'launch.c',
  'local_job.c',
  'orders.c',
  'unwatched.c',
)
