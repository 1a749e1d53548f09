record_sources += files('hardware_source.c')
record_needs += [pmu]
