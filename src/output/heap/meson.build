output_sources += files('counters.c', 'summary.c')
