record_sources += files('collector.c', 'door.c', 'pauses.c', 'stays.c', 'totals.c', 'unreached.c')
