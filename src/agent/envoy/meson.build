envoy_sources = files(
  'descriptor.c',
  'divert.c',
  'dotnet.c',
  'envoy.c',
  'java.c',
  'mono.c',
  'node.c',
  'python/api.c',
  'python/codes.c',
  'python/python.c',
  'python/rival.c',
  'python/trampolines.c',
)

# For a 32-bit program.
envoy32_sources = files('passing_through.c')

# With those, the whole of the library that is loaded where no agent is.
envoy_alone_sources = files(
  '../../wire/environment.c',
  '../../wire/go_note.c',
  '../../wire/launcher.c',
  '../../wire/preload.c',
  '../bytes.c',
  '../exec.c',
  '../next.c',
  '../no_waits.c',
  '../sanitizer.c',
  '../shell.c',
  'alone.c',
)
