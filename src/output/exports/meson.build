output_sources += files('callgrind.c', 'folded.c', 'labels.c', 'pprof.c', 'speedscope.c', 'timed.c', 'trace.c')
