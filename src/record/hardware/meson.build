record_sources += files(
  'counter.c',
  'counter_set.c',
  'counting.c',
  'event_sampler.c',
  'hardware_source.c',
  'offer.c',
  'rivals.c',
  'trial.c',
  'usage.c',
)
record_needs += [pmu]
