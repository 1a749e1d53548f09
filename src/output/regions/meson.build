output_sources += files('trace_regions.c')
