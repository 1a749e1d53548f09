output_sources += files('annotate_text.c', 'excerpt.c', 'mix_text.c', 'source_text.c', 'text.c')
