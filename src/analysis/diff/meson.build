diff_sources = files()
