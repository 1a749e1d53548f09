jit_symbol_sources = files(
  'history.c',
  'jitdump.c',
  'perf_map.c',
  'runtimes/dotnet.c',
  'runtimes/mono.c',
  'runtimes/node.c',
  'runtimes/java.c',
  'runtimes/python.c',
  'spelling.c',
  'v8_lines.c',
)
