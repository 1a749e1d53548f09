top_needs = [output, record, cluster, dependency('ncursesw')]
top_sources = files(
  'browser.c',
  'canvas.c',
  'cells.c',
  'grid.c',
  'header.c',
  'keys.c',
  'layout.c',
  'leaflet.c',
  'listing.c',
  'live/keeper.c',
  'live/session.c',
  'live/transcript.c',
  'loop.c',
  'sheet.c',
  'snapshot.c',
  'thread_states.c',
  'top.c',
  'tty.c',
)

top = declare_dependency(
  dependencies: top_needs,
  link_with: static_library('top', top_sources, dependencies: top_needs),
)
