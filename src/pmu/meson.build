pmu = declare_dependency(
  include_directories: src,
  dependencies: [glib, libm],
  link_with: static_library('pmu', 'pipeline.c', include_directories: src, dependencies: glib),
)
