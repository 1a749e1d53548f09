output_sources += files('counters.c')
