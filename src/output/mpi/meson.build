output_sources += files('summary.c')
