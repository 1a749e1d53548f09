schema = configuration_data()
schema.set_quoted('STORE_SCHEMA', import('fs').read('schema.sql').replace('\n', '\\n'))
configure_file(output: 'schema.h', configuration: schema)

store_needs = [glib, dependency('sqlite3', version: '>= 3.37'), dependency('libzstd')]
store = declare_dependency(
  include_directories: src,
  dependencies: store_needs,
  link_with: static_library(
    'store',
    'compress.c',
    'format.c',
    'placement.c',
    'reader.c',
    'source_text.c',
    'timeline.c',
    'untrusted.c',
    'writer.c',
    include_directories: src,
    dependencies: store_needs,
  ),
)
