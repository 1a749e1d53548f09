unwind_sources = files('cfi.c', 'eh_frame.c', 'expression.c', 'row_step.c', 'rule.c', 'unwind.c')

# For host code. The agent compiles the same sources in its own way.
unwind_library = static_library('unwind', unwind_sources + arch_sources, include_directories: src)
