output_sources += files('dot.c', 'summary_calls.c', 'trace_calls.c')
