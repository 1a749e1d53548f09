# The viewer and the live page, as C source. Both are empty in a build without them.
viewer_source = []
live_page_source = []

fs = import('fs')
prebuilt = meson.project_source_root() / 'prebuilt'
if fs.is_dir(prebuilt)
  # This is a source tarball: scripts/dist has bundled them.
  has_viewer = get_option('viewer').allowed()
  if has_viewer
    viewer_source = files(prebuilt / 'viewer.c')
    live_page_source = files(prebuilt / 'live_page.c')
  endif
  subdir_done()
endif

node = find_program(
  'node',
  version: '>= 18',
  required: get_option('viewer').require(
    fs.is_dir('node_modules/esbuild'),
    error_message: 'its packages are missing; `scripts/packages install build` installs them',
  ),
)
has_viewer = node.found()
if has_viewer
  bundling = {'depfile': '@BASENAME@.d', 'command': [node, '@INPUT@', '@OUTPUT@', '@DEPFILE@']}
  viewer_source = custom_target(input: 'build.mjs', output: 'viewer.c', kwargs: bundling)
  live_page_source = custom_target(input: 'build-live.mjs', output: 'live_page.c', kwargs: bundling)
endif
