usher_sources = files('forwarding.c', 'usher.c') + job_sources + wire_sources
