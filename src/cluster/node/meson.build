job_sources = files('../../wire/job.c')
cluster_sources += job_sources + files('daemon.c', 'door.c', 'launch.c', 'local_job.c', 'orders.c')
cluster_sources += files('unwatched.c')
