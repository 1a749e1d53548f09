output_needs += dependency('libprotobuf-c')
output_sources += custom_target(
  input: 'pprof.proto',
  output: ['pprof.pb-c.c', 'pprof.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'],
)
output_sources += files(
  'callgrind.c',
  'companions.c',
  'folded.c',
  'labels.c',
  'lanes.c',
  'mpi_steps.c',
  'pprof.c',
  'pprof_stream.c',
  'speedscope.c',
  'timed.c',
  'trace.c',
  'trace_events.c',
  'trace_mpi.c',
  'trace_stacks.c',
)
subdir('otf2')
