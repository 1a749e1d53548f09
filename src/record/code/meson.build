record_sources += files('heat.c', 'lister.c', 'routine.c')
