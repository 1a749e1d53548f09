jit_symbol_sources = files(
  'history.c',
  'jitdump.c',
  'perf_map.c',
  'runtimes/node.c',
  'spelling.c',
)
