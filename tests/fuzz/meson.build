fuzz_targets = static_library(
  'fuzz-targets',
  'blocks.c',
  'fuzz.c',
  'imports.c',
  'messages.c',
  'names.c',
  'perf_ring.c',
  'shared_memory.c',
  'walks.c',
  link_protocol[1],
  dependencies: [cluster, importer],
)
executable('fuzz-replay', 'replay.c', link_with: fuzz_targets, dependencies: [cluster, importer])

# Only scripts/fuzz builds it, with clang.
executable(
  'fuzz',
  'libfuzzer.c',
  link_args: '-fsanitize=fuzzer',
  link_with: fuzz_targets,
  dependencies: [cluster, importer],
  build_by_default: false,
)
