output_sources += files('summary.c', 'trace_regions.c')
