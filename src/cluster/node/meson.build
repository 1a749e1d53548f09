cluster_sources += files()
