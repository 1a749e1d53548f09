debug = declare_dependency(
  dependencies: record,
  link_with: static_library(
    'debug',
    files('detention.c', 'extension.c', 'recorder.c', 'wrapper.c'),
    dependencies: record,
  ),
)

configure_file(input: 'dwell-gdb.py', output: '@PLAINNAME@', copy: true, install_dir: 'share/dwell')
subdir('dwell_gdb')
