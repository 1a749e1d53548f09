schema = configuration_data()
foreach name, file : {
  'STORE_SCHEMA': 'schema.sql',
  'STORE_ACTIVITY_SCHEMA': 'activity.sql',
  'STORE_CALLS_SCHEMA': 'calls.sql',
  'STORE_HEAP_SCHEMA': 'heap.sql',
  'STORE_CODE_SCHEMA': 'code.sql',
  'STORE_COUNTERS_SCHEMA': 'counters.sql',
  'STORE_SYSTEM_SCHEMA': 'system.sql',
  'STORE_MPI_SCHEMA': 'mpi.sql',
  'STORE_MERGED_SCHEMA': 'merged.sql',
}
  schema.set_quoted(name, import('fs').read(file).replace('\n', '\\n'))
endforeach
configure_file(output: 'schema.h', configuration: schema)

store_needs = [glib, dependency('sqlite3', version: '>= 3.37'), dependency('libzstd')]
store = declare_dependency(
  include_directories: src,
  dependencies: store_needs,
  link_with: static_library(
    'store',
    'activity_reader.c',
    'activity_writer.c',
    'call_reader.c',
    'call_writer.c',
    'code_reader.c',
    'code_writer.c',
    'compress.c',
    'connection.c',
    'counter_reader.c',
    'counter_writer.c',
    'embedding.c',
    'events.c',
    'format.c',
    'heap_reader.c',
    'heap_writer.c',
    'listing.c',
    'mpi_reader.c',
    'mpi_writer.c',
    'placement.c',
    'plain_events.c',
    'plain_reader.c',
    'reader.c',
    'scan.c',
    'source_options.c',
    'source_text.c',
    'system_tables.c',
    'timeline.c',
    'timeline_copy.c',
    'untrusted.c',
    'wait_totals.c',
    'writer.c',
    include_directories: src,
    dependencies: store_needs,
  ),
)
