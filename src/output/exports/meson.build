output_sources += files('callgrind.c', 'folded.c', 'pprof.c', 'speedscope.c', 'trace.c')
