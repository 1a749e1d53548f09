cluster_sources = files()
cluster_needs = [record, libm]
subdir('match')
subdir('merge')
subdir('node')
subdir('link')
subdir('front')

cluster = declare_dependency(
  dependencies: cluster_needs,
  link_with: static_library('cluster', cluster_sources, wire_sources, dependencies: cluster_needs),
)
