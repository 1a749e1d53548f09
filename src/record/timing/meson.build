if patches_calls
  record_sources += files('collector.c', 'refusal.c', 'spans.c', 'tick_clock.c')
endif
