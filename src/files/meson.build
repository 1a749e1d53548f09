files_library = static_library(
  'files',
  'guarded.c',
  'rooted.c',
  include_directories: src,
  dependencies: glib,
)
