usher_sources = files('forwarding.c', 'mca_files.c', 'usher.c') + job_sources + wire_sources
