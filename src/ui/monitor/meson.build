monitor_needs = [cluster, server, top]
monitor_sources = files(
  'caretaker.c',
  'charts.c',
  'console.c',
  'display.c',
  'metrics.c',
  'picture.c',
  'screen.c',
  'site.c',
  'sketch.c',
  'standstill.c',
  'state.c',
  'status.c',
  'streams.c',
)
monitor_sources += live_page_source

monitor = declare_dependency(
  dependencies: monitor_needs,
  link_with: static_library('monitor', monitor_sources, dependencies: monitor_needs),
)
