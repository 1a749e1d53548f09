timing_region_sources = files()
