output_sources += files('html.c')
