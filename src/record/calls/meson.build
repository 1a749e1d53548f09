record_sources += files('collector.c', 'harvest.c', 'planner.c', 'programs.c')
