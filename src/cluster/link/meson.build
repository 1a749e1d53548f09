cluster_needs += [dependency('libprotobuf-c'), zeromq.partial_dependency(compile_args: true)]
link_protocol = custom_target(
  input: 'protocol.proto',
  output: ['protocol.pb-c.c', 'protocol.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'],
)
cluster_sources += link_protocol
cluster_sources += files('note.c', 'outbox.c', 'protocol.c', 'uplink.c')
cluster_sources += zeromq.found() ? files('line.c', 'sockets.c', 'zeromq.c') : files('no_line.c')
