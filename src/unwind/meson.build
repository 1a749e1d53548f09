unwind_sources = files('cfi.c', 'eh_frame.c', 'expression.c', 'row_step.c', 'rule.c', 'unwind.c')
