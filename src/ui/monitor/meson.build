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
if node.found()
  monitor_sources += custom_target(
    'live-page',
    input: web / 'build-live.mjs',
    output: 'live_page.c',
    depfile: 'live_page.d',
    command: [node, '@INPUT@', '@OUTPUT@', '@DEPFILE@'],
  )
endif

monitor = declare_dependency(
  dependencies: monitor_needs,
  link_with: static_library('monitor', monitor_sources, dependencies: monitor_needs),
)
