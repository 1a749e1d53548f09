analysis_sources += files('caveats.c', 'counts.c', 'event.c', 'ratios.c')
