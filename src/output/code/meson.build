output_sources += files('annotate_text.c', 'excerpt.c', 'mix_text.c', 'summary.c', 'text.c')
