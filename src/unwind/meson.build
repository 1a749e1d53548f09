unwind_sources = files('cfi.c', 'eh_frame.c', 'expression.c', 'generated.c', 'row_step.c', 'rule.c', 'unwind.c')
unwind_sources += files('go_step.c', 'go_table.c')

# The unwinder for i386 has the same names as the native one, so all but its entry are made local.
unwind32 = files('unwind32.c')
if cpu == 'x86_64'
  compiled = static_library(
    'unwind32',
    unwind32 + unwind_sources + x86_scan_sources,
    include_directories: src,
    c_args: '-DARCH_UNWINDS_I386',
    override_options: ['b_lto=false'],
  )
  unwind32 = custom_target(
    input: custom_target(input: compiled, output: 'joined.o', command: join_objects),
    output: 'unwind32.o',
    command: [objcopy, '--keep-global-symbol=unwind_stack_32', '@INPUT@', '@OUTPUT@'],
  )
endif

# For host code. The agent compiles the same sources in its own way.
unwind_library = static_library(
  'unwind',
  [unwind_sources, arch_sources, unwind32],
  include_directories: src,
)
