output_sources += files('summary.c', 'writes.c')
