record_sources += files('tick_clock.c')
if patches_calls
  record_sources += files('collector.c', 'refusal.c', 'spans.c')
endif
