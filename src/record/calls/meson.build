if patches_calls
  record_sources += files('collector.c', 'harvest.c', 'planner.c', 'programs.c')
else
  record_sources += files('no_patches.c')
endif
