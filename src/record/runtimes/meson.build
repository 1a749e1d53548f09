record_sources += files('folder.c', 'kinds.c', 'runtimes.c')
