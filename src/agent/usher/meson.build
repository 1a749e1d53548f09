shared_library(
  'dwell-usher',
  ['forwarding.c', 'usher.c', job_sources, wire_sources],
  include_directories: src,
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none'],
  install: true,
  install_dir: 'lib/dwell',
)
