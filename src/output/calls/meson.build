output_sources += files('dot.c', 'trace_calls.c')
