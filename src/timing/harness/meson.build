timing_harness_sources = files()
