record_sources += files('book.c', 'collector.c', 'levels.c', 'origins.c', 'pools.c')
