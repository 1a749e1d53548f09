job_sources = files('../../wire/job.c')
cluster_sources += job_sources + files('launch.c', 'orders.c')
