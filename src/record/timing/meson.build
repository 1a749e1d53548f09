record_sources += files('collector.c')
