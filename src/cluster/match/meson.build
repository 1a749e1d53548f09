cluster_sources += files('clocks.c', 'match.c')
