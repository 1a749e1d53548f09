output_sources += files('graph.c', 'screen.c', 'write.c')
