symbols_dependencies = [glib, dependency('libdeflate')]
symbols_library = static_library(
  'symbols',
  files('image.c', 'mapping.c'),
  include_directories: src,
  dependencies: symbols_dependencies,
)
symbols = declare_dependency(
  link_with: symbols_library,
  include_directories: src,
  dependencies: [glib],
)
