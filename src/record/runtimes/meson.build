record_sources += files('folder.c', 'jvm_attach.c', 'kinds.c', 'runtimes.c')
