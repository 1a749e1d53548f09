output_sources += files('svg.c')
