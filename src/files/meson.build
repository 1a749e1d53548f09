files_library = static_library(
  'files',
  'guarded.c',
  'rooted.c',
  'shell.c',
  include_directories: src,
  dependencies: glib,
)
