# Only the header: the library is loaded when a name needs it.
has_libpfm = cc.has_header('perfmon/pfmlib_perf_event.h', required: get_option('libpfm'))

pmu = declare_dependency(
  include_directories: src,
  dependencies: [glib, libm],
  link_with: static_library(
    'pmu',
    files(
      'catalogue.c',
      'cpuinfo.c',
      'event_list.c',
      'generic.c',
      'pipeline.c',
      'pmus.c',
      'ranges.c',
      'vendor_names.c',
    ),
    c_args: has_libpfm ? ['-DHAVE_LIBPFM'] : [],
    include_directories: src,
    dependencies: [glib, libm, cc.find_library('dl')],
  ),
)
