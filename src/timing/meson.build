subdir('harness')
subdir('regions')
timing_sources = files('clocks.c', 'cycles.c', 'fortran.c', 'timer.c', 'version.c')
timing_sources += timing_harness_sources + timing_region_sources

timing_settings = {
  'sources': timing_sources,
  'include_directories': [src, public_headers],
  'c_args': ['-O2', '-fno-math-errno', '-fno-semantic-interposition'],
  'gnu_symbol_visibility': 'hidden',
}

# For `dwell` and the unit tests, which may use inner functions and be built with a sanitizer.
timing = declare_dependency(
  link_with: static_library('timing', kwargs: timing_settings),
  include_directories: [src, public_headers],
)

libdwell_objects = static_library(
  'dwell-objects',
  kwargs: timing_settings,
  override_options: ['b_sanitize=none', 'b_lto=false'],
)

# An archive would show its inner names to the program, where they might clash. So it holds one
# object, in which they are local.
joined = custom_target(input: libdwell_objects, output: 'joined.o', command: join_objects)
libdwell_sealed = custom_target(
  input: joined,
  output: 'dwell.o',
  command: [objcopy, '--localize-hidden', '@INPUT@', '@OUTPUT@'],
)

# It names folders relative to itself, since an installed tree may be moved.
pkg_config_template = files('dwell.pc.in')
configure_file(
  input: pkg_config_template,
  output: 'dwell.pc',
  configuration: {
    'version': meson.project_version(),
    'prefix': '${pcfiledir}/../..',
    'libdir': '${prefix}/lib',
    'search': '-L${libdir}',
  },
  install_dir: 'lib/pkgconfig',
)
