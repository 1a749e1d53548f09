output_sources += files()
